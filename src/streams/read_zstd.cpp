// A small frame is a piece, even if it states no size: the headers of its blocks lead to its end, and bound
// what it decodes to. A larger one is decoded as it arrives, by libzstd.
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>
#include <zstd_errors.h>

#include "base/error.hpp"
#include "codecs/zstd/headers.cuh"
#include "streams/frame_reader.hpp"

namespace zipflow::detail::streams {
namespace {

class ZstdReader : public FrameReader {
 public:
  explicit ZstdReader(Decoder& decoder) : decoder_(decoder) {}

  void read_frame() override {
    const std::span<const u8> seen = decoder_.peek(zf::zstd::most_frame_header_bytes);
    Cursor cursor{seen.data(), seen.size()};
    const zf::zstd::FrameHeader frame = read_frame_header(cursor, true);
    if (frame.cause != Cause::none) decoder_.fail_here(frame.cause);
    if (const std::optional<batches::Piece> piece = whole_frame(frame, seen.size() - cursor.left)) {
      decoder_.add_piece(*piece, frame.content_size != zf::zstd::unknown_size);
    } else {
      decode_as_it_arrives(frame);
    }
  }

 private:
  using Cursor = zf::zstd::Cursor<zf::zstd::HostMemory>;

  // The limit of the `zstd` command.
  static constexpr int most_window_log = 27;

  // Empty too if it is damaged or cut short, so that what comes before that is still decoded.
  std::optional<batches::Piece> whole_frame(const zf::zstd::FrameHeader& frame, u64 size) {
    const bool is_stated = frame.content_size != zf::zstd::unknown_size;
    u64 decoded_size = is_stated ? frame.content_size : 0;
    for (bool is_last = false; !is_last;) {
      if (decoded_size > most_piece_output || size > most_piece_input) return {};
      const std::span<const u8> rest =
          decoder_.peek(size + zf::zstd::block_header_bytes + frame.block_limit).subspan(size);
      Cursor cursor{rest.data(), rest.size()};
      const zf::zstd::BlockHeader block = read_block_header(cursor, frame.block_limit);
      if (block.cause != Cause::none) return {};
      size += rest.size() - cursor.left;
      if (!is_stated)
        decoded_size += block.type == zf::zstd::BlockType::compressed ? frame.block_limit : block.size;
      is_last = block.is_last;
    }
    size += frame.has_checksum ? zf::zstd::checksum_bytes : 0;
    if (decoded_size > most_piece_output || decoder_.peek(size).size() < size) return {};
    return batches::Piece{&byte_codec(Codec::zstd), 0, size, decoded_size};
  }

  void decode_as_it_arrives(const zf::zstd::FrameHeader& frame) {
    ZSTD_DCtx* const context = fresh_context();
    decoder_.open_content(frame.has_checksum ? ContentSum::Kind::xxh64 : ContentSum::Kind::none);
    u32 last_word = 0;
    for (bool wants_input = false, is_done = false; !is_done;) {
      if (wants_input) decoder_.flush();
      const std::span<const u8> input = decoder_.require(wants_input ? 1 : 0);
      const std::span<u8> room = decoder_.room();
      ZSTD_inBuffer from{input.data(), input.size(), 0};
      ZSTD_outBuffer to{room.data(), room.size(), 0};
      is_done = checked(ZSTD_decompressStream(context, &to, &from)) == 0;
      wants_input = from.pos == from.size && to.pos != to.size;
      for (const u8 byte : input.first(from.pos).last(std::min(from.pos, sizeof last_word)))
        last_word = last_word >> 8 | u32{byte} << 24;
      decoder_.skip(from.pos);
      decoder_.produced(to.pos);
    }
    const bool is_stated = frame.content_size != zf::zstd::unknown_size;
    decoder_.seal_content({frame.has_checksum ? std::optional(last_word) : std::nullopt,
                           is_stated ? std::optional(frame.content_size) : std::nullopt});
  }

  ZSTD_DCtx* fresh_context() {
    if (!context_) context_.reset(ZSTD_createDCtx());
    if (!context_) throw std::bad_alloc();
    ZSTD_DCtx_reset(context_.get(), ZSTD_reset_session_only);
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, most_window_log);
    // The writing thread takes it. A libzstd that refuses this only does the work twice.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_forceIgnoreChecksum, ZSTD_d_ignoreChecksum);
    return context_.get();
  }

  std::size_t checked(std::size_t result) const {
    switch (ZSTD_getErrorCode(result)) {
      case ZSTD_error_no_error:
        return result;
      case ZSTD_error_memory_allocation:
        throw std::bad_alloc();
      case ZSTD_error_frameParameter_windowTooLarge:
        fail(ErrorCode::unsupported, "at byte {}: the frame needs a window of more than {} MiB",
             decoder_.position(), (u64{1} << most_window_log) / mebibyte);
      default:
        decoder_.fail_here(Cause::damaged);
    }
  }

  Decoder& decoder_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{nullptr, ZSTD_freeDCtx};
};

}  // namespace

std::unique_ptr<FrameReader> zstd_reader(Decoder& decoder) { return std::make_unique<ZstdReader>(decoder); }

}  // namespace zipflow::detail::streams
