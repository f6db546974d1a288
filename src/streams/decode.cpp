// Tells the format of each frame by its first bytes, gives it to that format's reader, and judges what
// follows the last one.
#include "base/array.hpp"
#include "base/error.hpp"
#include "codecs/deflate/wrappers.cuh"
#include "codecs/lz4/format.cuh"
#include "codecs/snappy/format.cuh"
#include "codecs/zstd/format.cuh"
#include "streams/frame_reader.hpp"
#include "streams/streams.hpp"

namespace zipflow::detail::streams {
namespace {

struct Signature {
  Codec codec;
  u32 magic;
  u32 bytes;
};

constexpr std::array signatures{
    Signature{Codec::gzip, zf::deflate::gzip_magic, 2},
    Signature{Codec::zstd, zf::zstd::frame_magic, 4},
    Signature{Codec::lz4_frame, zf::lz4::frame_magic, 4},
    Signature{Codec::lz4_frame, zf::lz4::legacy_magic, 4},
    Signature{Codec::snappy_framed, zf::snappy::identifier_type | zf::snappy::identifier_bytes << 8, 4},
};
constexpr u32 most_signature_bytes = 4;

// Nearly every zlib stream starts with an "x", and of those headers only "x^" could also start a text.
bool is_surely_zlib(std::span<const u8> start) {
  const auto is_control = [](u8 byte) { return byte < ' ' && (byte < '\t' || byte > '\r'); };
  return start[0] == 'x' && (start[1] != '^' || std::ranges::any_of(start, is_control));
}

class StreamDecoder {
 public:
  StreamDecoder(std::optional<Codec> codec, const ByteReader& read, const ByteWriter& write,
                const StreamOptions& options)
      : wanted_(codec), passes_through_(options.pass_through), decoder_(read, write, options) {}

  StreamReport run() {
    try {
      while (read_next()) decoder_.relieve();
      read_rest();
    } catch (const Error& error) {
      // What came before the damage is written first, and may hold an earlier fault.
      if (error.code() == ErrorCode::corrupt || error.code() == ErrorCode::unsupported) decoder_.finish();
      throw;
    }
    report_.output_bytes = decoder_.finish();
    return report_;
  }

 private:
  bool allows(Codec codec) const { return !wanted_ || wanted_ == codec; }

  // Returns false if no frame starts here.
  bool read_next() {
    batches::StreamWindow start = window_on(decoder_.peek(most_signature_bytes));
    if ((allows(Codec::zstd) || allows(Codec::lz4_frame)) && batches::skip_frame(start, 0)) {
      decoder_.skip(most_signature_bytes);
      decoder_.discard(decoder_.take_word());
      return true;
    }
    const auto* const found = std::ranges::find_if(signatures, [&](const Signature& signature) {
      return allows(signature.codec) && start.size() >= signature.bytes &&
             start.number(0, signature.bytes) == signature.magic;
    });
    if (found == signatures.end() && !is_at_zlib()) return false;
    last_ = found != signatures.end() ? found->codec : Codec::zlib;
    if (!report_.codec) report_.codec = last_;
    reader_of(*last_).read_frame();
    return true;
  }

  // One pair of bytes in a thousand is a zlib header. Where something else may follow, a trial decides.
  bool is_at_zlib() {
    constexpr u64 header_bytes = 2;
    constexpr u64 trial_bytes = 1024;
    if (!allows(Codec::zlib) || last_.value_or(Codec::zlib) != Codec::zlib) return false;
    const auto trial = [&](u64 bytes) {
      const std::span<const u8> seen = decoder_.peek(bytes);
      Bytes output(trial_bytes);
      return byte_codec(Codec::zlib).decode(seen.first(std::min(bytes, seen.size())), output).cause;
    };
    if (decoder_.peek(header_bytes).size() < header_bytes) return false;
    const Cause header = trial(header_bytes);
    if (header != Cause::cut_short)
      return header == Cause::needs_dictionary && wanted_ && !passes_through_ && !last_;
    if (!passes_through_ && !last_) return true;
    const std::span<const u8> start = decoder_.peek(trial_bytes);
    if (is_surely_zlib(start.first(std::min(trial_bytes, start.size())))) return true;
    const Cause cause = trial(trial_bytes);
    if (cause == Cause::cut_short)
      return !passes_through_ || decoder_.peek(trial_bytes).size() >= trial_bytes;
    return cause != Cause::damaged;
  }

  FrameReader& reader_of(Codec codec) {
    std::unique_ptr<FrameReader>& reader = readers_[codec];
    if (reader) return *reader;
    if (codec == Codec::gzip) reader = gzip_reader(decoder_, report_);
    if (codec == Codec::zlib) reader = zlib_reader(decoder_);
    if (codec == Codec::zstd) reader = zstd_reader(decoder_);
    if (codec == Codec::lz4_frame) reader = lz4_reader(decoder_);
    if (codec == Codec::snappy_framed) reader = snappy_reader(decoder_);
    return *reader;
  }

  void read_rest() {
    if (last_ == Codec::gzip) refuse_damaged_member();
    if ((last_ || !passes_through_) && is_at_cut_signature()) decoder_.fail_here(Cause::cut_short);
    if (passes_through_) {
      while (const u64 bytes = decoder_.peek(1).size()) {
        decoder_.copy(bytes);
        decoder_.flush();
      }
      report_.input_bytes = decoder_.position();
      return;
    }
    if (decoder_.position() == 0 && decoder_.peek(1).empty()) decoder_.fail_here(Cause::cut_short);
    if (decoder_.position() == 0) {
      fail(ErrorCode::corrupt, "not in {} format",
           wanted_ ? byte_codec(*wanted_).name : "gzip, zlib, zstd, lz4 or snappy");
    }
    const u64 end = decoder_.position();
    report_.has_trailing_junk = !skip_zeros();
    report_.input_bytes = report_.has_trailing_junk ? end : decoder_.position();
    // Nothing tells junk from the next of many frames with a damaged start.
    if (report_.has_trailing_junk && last_.value_or(Codec::zstd) == Codec::zstd)
      decoder_.fail_here(Cause::extra_bytes);
  }

  // A member of ours with a damaged magic number is not junk.
  void refuse_damaged_member() {
    batches::StreamWindow rest = window_on(decoder_.peek(zf::batches::most_prefix_bytes));
    if (batches::has_own_subfield(rest, 0)) decoder_.fail_here(Cause::damaged);
  }

  bool is_at_cut_signature() {
    batches::StreamWindow rest = window_on(decoder_.peek(most_signature_bytes));
    return rest.size() != 0 && std::ranges::any_of(signatures, [&](const Signature& signature) {
             return allows(signature.codec) && last_.value_or(signature.codec) == signature.codec &&
                    rest.size() < signature.bytes &&
                    rest.number(0, signature.bytes) == signature.magic % (u64{1} << 8 * rest.size());
           });
  }

  // Tapes and `tar` pad with them. Returns whether the input then ends.
  bool skip_zeros() {
    while (true) {
      const std::span<const u8> seen = decoder_.peek(1);
      if (seen.empty()) return true;
      if (std::ranges::any_of(seen, [](u8 byte) { return byte != 0; })) return false;
      decoder_.discard(seen.size());
    }
  }

  const std::optional<Codec> wanted_;
  const bool passes_through_;
  StreamReport report_;
  std::optional<Codec> last_;
  Decoder decoder_;
  std::map<Codec, std::unique_ptr<FrameReader>> readers_;
};

}  // namespace

StreamReport decode(std::optional<Codec> codec, const ByteReader& read, const ByteWriter& write,
                    const StreamOptions& options) {
  return StreamDecoder(codec, read, write, options).run();
}

}  // namespace zipflow::detail::streams
