// A gzip member that states its size is a piece. Any other, and zlib, is decoded as it arrives: its header by
// zlib, and its blocks by ISA-L.
#include <isa-l/igzip_lib.h>

#include "codecs/deflate/wrappers.cuh"
#include "streams/frame_reader.hpp"
#include "streams/streams.hpp"
#include "streams/zlib_inflater.hpp"

namespace zipflow::detail::streams {
namespace {

class DeflateReader : public FrameReader {
 protected:
  DeflateReader(Decoder& decoder, int window_bits) : decoder_(decoder), headers_(window_bits) {
    isal_inflate_init(&blocks_);
  }

  // Moves past a header, however long its name and its comment are.
  void skip_header() {
    inflateReset(headers_.get());
    Cause cause = Cause::none;
    do {
      const std::span<const u8> seen = decoder_.require(1);
      std::span<const u8> rest = seen;
      cause = step_in_header(rest);
      decoder_.skip(seen.size() - rest.size());
      decoder_.relieve();
    } while (cause == Cause::cut_short);
    if (cause != Cause::none) decoder_.fail_here(cause);
  }

  Cause step_in_header(std::span<const u8>& input) {
    u8 nowhere = 0;
    const int status = headers_.step(input, {&nowhere, 0});
    if (status == Z_NEED_DICT) return Cause::needs_dictionary;
    if (status == Z_DATA_ERROR) return Cause::damaged;
    return headers_.is(ZlibInflater::between_blocks) ? Cause::none : Cause::cut_short;
  }

  // Returns the size that they decode to. ISA-L takes up to a word more than it uses, so the cursor stays a
  // word behind it until the end is known.
  u64 inflate_blocks() {
    isal_inflate_reset(&blocks_);
    u64 size = 0;
    u64 lead = 0;
    for (bool wants_input = false; blocks_.block_state != ISAL_BLOCK_FINISH;) {
      if (wants_input) decoder_.flush();
      const std::span<const u8> input = decoder_.require(lead + (wants_input ? 1 : 0)).subspan(lead);
      const std::span<u8> room = decoder_.room();
      blocks_.next_in = const_cast<u8*>(input.data());
      blocks_.avail_in = input.size();
      blocks_.next_out = room.data();
      blocks_.avail_out = room.size();
      if (isal_inflate(&blocks_) != ISAL_DECOMP_OK) decoder_.fail_here(Cause::damaged);
      const u64 taken = lead + input.size() - blocks_.avail_in;
      const u64 written = room.size() - blocks_.avail_out;
      wants_input = blocks_.avail_in == 0 && blocks_.avail_out != 0;
      lead = std::min(taken, sizeof blocks_.read_in);
      size += written;
      decoder_.skip(taken - lead);
      decoder_.produced(written);
    }
    decoder_.skip(lead - std::min<u64>(lead, blocks_.read_in_length / 8));
    return size;
  }

  Decoder& decoder_;
  ZlibInflater headers_;

 private:
  inflate_state blocks_;
};

class ZlibReader : public DeflateReader {
 public:
  explicit ZlibReader(Decoder& decoder) : DeflateReader(decoder, MAX_WBITS) {}

  void read_frame() override {
    skip_header();
    decoder_.open_content(ContentSum::Kind::adler32);
    inflate_blocks();
    decoder_.seal_content({.checksum = zf::deflate::swap_bytes(decoder_.take_word())});
  }
};

class GzipReader : public DeflateReader {
 public:
  GzipReader(Decoder& decoder, StreamReport& report)
      : DeflateReader(decoder, MAX_WBITS + with_gzip_header), report_(report) {}

  void read_frame() override {
    if (decoder_.position() == 0) describe_file();
    if (const std::optional<batches::Piece> piece = stated_member()) return decoder_.add_piece(*piece, true);
    skip_header();
    decoder_.open_content(ContentSum::Kind::crc32);
    const auto size = static_cast<u32>(inflate_blocks());
    decoder_.seal_content({.checksum = decoder_.take_word()});
    if (decoder_.take_word() != size) decoder_.fail_here(Cause::damaged);
  }

 private:
  static constexpr int with_gzip_header = 16;
  static constexpr u64 extra_field_at = 12;
  static constexpr u64 most_extra_bytes = 0xffff;

  // It only looks, and leaves any fault to the reading of the member. A name that is too long counts as none.
  void describe_file() {
    std::array<u8, most_name_bytes + 2> name{};
    gz_header header{.name = name.data(), .name_max = most_name_bytes + 1};
    inflateGetHeader(headers_.get(), &header);
    for (u64 read = 0; read < extra_field_at + most_extra_bytes + name.size();) {
      std::span<const u8> rest = decoder_.peek(read + 1).subspan(read);
      read += rest.size();
      if (rest.empty() || step_in_header(rest) != Cause::cut_short) break;
    }
    inflateReset(headers_.get());
    if (name[most_name_bytes] == 0) report_.name = reinterpret_cast<const char*>(name.data());
    report_.modified = header.time;
  }

  std::optional<batches::Piece> stated_member() {
    constexpr u64 flags_at = 3;
    constexpr u64 magic_bytes = 3;
    const std::span<const u8> fixed = decoder_.require(extra_field_at);
    if ((fixed[flags_at] & zf::deflate::has_extra) == 0) return {};
    const u64 extra_end = extra_field_at + load_at<u16>(&fixed[extra_field_at - sizeof(u16)]);
    batches::StreamWindow header = window_on(decoder_.require(extra_end));
    const u64 size = batches::stated_member_size(header, 0);
    if (size == 0 || size > most_piece_input) return {};

    // The framing believes a size only if the end or another member follows.
    const std::span<const u8> seen = decoder_.peek(size + magic_bytes);
    batches::StreamWindow member = window_on(seen);
    batches::Outline outline;
    if (seen.size() < size || !batches::gzip_framing().add_frame(member, outline)) return {};
    return outline.pieces[0].decoded_size <= most_piece_output ? std::optional(outline.pieces[0])
                                                               : std::nullopt;
  }

  StreamReport& report_;
};

}  // namespace

std::unique_ptr<FrameReader> gzip_reader(Decoder& decoder, StreamReport& report) {
  return std::make_unique<GzipReader>(decoder, report);
}

std::unique_ptr<FrameReader> zlib_reader(Decoder& decoder) { return std::make_unique<ZlibReader>(decoder); }

}  // namespace zipflow::detail::streams
