// Zstandard on the CPU, by libzstd. We find the frames ourselves, because what libzstd makes of their headers
// depends on its version and on how it was built.
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <memory>
#include <new>

#include "codecs/byte_codec.hpp"
#include "codecs/lz/host.hpp"
#include "codecs/zstd/encode_sizes.cuh"
#include "codecs/zstd/headers.cuh"

namespace zipflow::detail {
namespace {

using ZstdCursor = zf::zstd::Cursor<zf::zstd::HostMemory>;

constexpr int usual_zstd_level = 3;

// Each thread keeps one of each kind, because making one costs more than coding a small chunk.
template <auto Create, auto Free>
auto* zstd_context() {
  thread_local std::unique_ptr<std::remove_pointer_t<decltype(Create())>, decltype(Free)> context(nullptr,
                                                                                                  Free);
  if (!context) context.reset(Create());
  if (!context) throw std::bad_alloc();
  return context.get();
}

Outcome zstd_outcome(std::size_t result) {
  switch (ZSTD_getErrorCode(result)) {
    case ZSTD_error_no_error:
      return {.size = result};
    case ZSTD_error_memory_allocation:
      throw std::bad_alloc();
    case ZSTD_error_dstSize_tooSmall:
    case ZSTD_error_dstBuffer_null:
      return {Cause::too_small};
    case ZSTD_error_checksum_wrong:
      return {Cause::wrong_checksum};
    default:
      return {Cause::damaged};
  }
}

// Beyond libzstd's own bound, it has room for a frame of raw blocks of 1 KiB or more.
u64 zstd_bound(u64 size) {
  return ZSTD_COMPRESSBOUND(size) + zf::zstd::most_frame_header_bytes + zf::zstd::checksum_bytes;
}

Outcome encode_zstd(std::span<const u8> input, std::span<u8> output, int level) {
  ZSTD_CCtx* context = zstd_context<ZSTD_createCCtx, ZSTD_freeCCtx>();
  ZSTD_CCtx_reset(context, ZSTD_reset_session_only);
  ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
  // With less room libzstd may write other bytes, or refuse although they would fit.
  const u64 bound = zstd_bound(input.size());
  return write_within(output, bound, [&](u8* place) {
    const u64 size = ZSTD_compress2(context, place, bound, input.data(), input.size());
    if (ZSTD_isError(size) != 0) throw std::bad_alloc();
    return size;
  });
}

Cause skip_zstd_blocks(ZstdCursor& input, const zf::zstd::FrameHeader& frame) {
  zf::zstd::BlockHeader block;
  while (!block.is_last) {
    block = read_block_header(input, frame.block_limit);
    if (block.cause != Cause::none) return block.cause;
  }
  const u32 trailer = frame.has_checksum ? zf::zstd::checksum_bytes : 0;
  if (input.left < trailer) return Cause::cut_short;
  input.skip(trailer);
  return Cause::none;
}

Outcome decode_zstd_frame(ZstdCursor& input, bool is_first, std::span<u8> output) {
  const u8* start = input.bytes;
  const zf::zstd::FrameHeader frame = read_frame_header(input, is_first);
  if (frame.cause != Cause::none || frame.skippable) return {frame.cause};
  if (const Cause cause = skip_zstd_blocks(input, frame); cause != Cause::none) return {cause};

  u8 nowhere = 0;  // libzstd refuses some empty blocks if the output is null
  const Outcome outcome = zstd_outcome(ZSTD_decompressDCtx(
      zstd_context<ZSTD_createDCtx, ZSTD_freeDCtx>(), output.empty() ? &nowhere : output.data(),
      std::min<u64>(output.size(), frame.content_size), start, input.bytes - start));
  if (outcome.cause == Cause::too_small && frame.content_size <= output.size()) return {Cause::damaged};
  return outcome;
}

Outcome decode_zstd(std::span<const u8> input, std::span<u8> output) {
  ZstdCursor rest{input.data(), input.size()};
  u64 size = 0;
  do {
    const Outcome frame = decode_zstd_frame(rest, rest.left == input.size(), output.subspan(size));
    if (frame.cause != Cause::none) return frame;
    size += frame.size;
  } while (rest.left != 0);
  return {.size = size};
}

}  // namespace

ByteCodec zstd_codec() {
  return {
      .id = Codec::zstd,
      .name = "zstd",
      .levels = {ZSTD_minCLevel(), usual_zstd_level, ZSTD_maxCLevel()},
      .bound = zstd_bound,
      .encode = encode_zstd,
      .decode = decode_zstd,
      .encoder = {.header = "codecs/zstd/encode.cuh",
                  .name = "zstd::Encoder",
                  .scratch_bytes = [](u64 input_size) -> u64 {
                    return zf::zstd::encoder_scratch_bytes(input_size);
                  }},
      .decoder = {.header = "codecs/zstd/decode.cuh", .name = "zstd::Decoder", .shared_bytes = 9 * kibibyte},
  };
}

}  // namespace zipflow::detail
