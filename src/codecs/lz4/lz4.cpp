// LZ4 blocks and frames on the CPU, and the two codecs' entries.
#include <lz4.h>
#include <lz4frame.h>
#include <lz4hc.h>

#include <climits>

#include "base/checksum.hpp"
#include "codecs/lz/host.hpp"
#include "codecs/lz4/blocks.hpp"
#include "codecs/lz4/frames.cuh"

namespace zipflow::detail {
namespace {

constexpr Levels lz4_levels{1, 1, LZ4HC_CLEVEL_MAX};

// liblz4 takes a distance of 0, which the format forbids. Most blocks of text have no two zeros in a row.
bool has_zero_distance(zf::lz::Reader block) {
  u8 least = 1;
  for (u64 k = 1; k < block.size; ++k) least = std::min<u8>(least, block.bytes[k - 1] | block.bytes[k]);
  if (least != 0) return false;
  while (true) {
    const zf::lz::Element element = zf::lz4::Elements::read(block);
    if (element.match_size == 0 || element.distance == 0) return element.match_size != 0;
  }
}

class Lz4Target : public HostOutput {
 public:
  using HostOutput::HostOutput;

  Cause decode(zf::lz::Reader block) {
    if (block.size <= INT_MAX && room() != 0 && !has_zero_distance(block)) {
      char* to = reinterpret_cast<char*>(end());
      const int reach = static_cast<int>(std::min<u64>(history(), zf::lz4::most_distance));
      const int written = LZ4_decompress_safe_usingDict(
          reinterpret_cast<const char*>(block.bytes), to, static_cast<int>(block.size),
          static_cast<int>(std::min<u64>(room(), INT_MAX)), to - reach, reach);
      if (written >= 0) {
        advance(written);
        return Cause::none;
      }
    }
    return decode_plainly<zf::lz4::Elements>(block);
  }

  static u32 checksum(zf::lz::Reader bytes) { return xxh32({bytes.bytes, bytes.size}); }
  u32 checksum_since(u64 start) const { return checksum({since(start).data(), size() - start}); }
};

u64 lz4_block_bound(u64 size) { return zf::lz4::block_bound(size); }

Outcome encode_lz4_block(std::span<const u8> input, std::span<u8> output, int level) {
  return encode_lz4_in_parts(input, output, level, LZ4_MAX_INPUT_SIZE);
}

Outcome decode_lz4_block(std::span<const u8> input, std::span<u8> output) {
  Lz4Target target(output);
  return target.outcome(target.decode({input.data(), input.size()}));
}

// Every optional field, and stored blocks of the least size.
u64 lz4_frame_bound(u64 size) {
  constexpr u64 two_fields = u64{2} * zf::lz4::field_bytes;
  const u64 blocks = divide_up(size, zf::lz4::block_bytes_of_code(zf::lz4::flags::least_block_size_code));
  return LZ4F_HEADER_SIZE_MAX + size + blocks * two_fields + two_fields;
}

Outcome encode_lz4_frame(std::span<const u8> input, std::span<u8> output, int level) {
  LZ4F_preferences_t preferences{};
  preferences.frameInfo.blockSizeID = LZ4F_max4MB;
  preferences.frameInfo.blockMode = LZ4F_blockIndependent;
  preferences.frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled;
  preferences.frameInfo.contentSize = input.size();
  preferences.compressionLevel = level;
  const u64 bound = LZ4F_compressFrameBound(input.size(), &preferences);
  return write_within(output, bound, [&](u8* place) {
    const u64 size = LZ4F_compressFrame(place, bound, input.data(), input.size(), &preferences);
    if (LZ4F_isError(size) != 0) throw std::bad_alloc();
    return size;
  });
}

Outcome decode_lz4_frames(std::span<const u8> input, std::span<u8> output) {
  Lz4Target target(output);
  return target.outcome(zf::lz4::FrameWalker(target, {input.data(), input.size()}).run());
}

}  // namespace

ByteCodec lz4_block_codec() {
  return {.id = Codec::lz4_block,
          .name = "lz4_block",
          .levels = lz4_levels,
          .bound = lz4_block_bound,
          .encode = encode_lz4_block,
          .decode = decode_lz4_block,
          .encoder = {"codecs/lz4/encode.cuh", "lz4::BlockEncoder"},
          .decoder = warp_decoder("codecs/lz4/decode.cuh", "lz4::BlockDecoder")};
}

ByteCodec lz4_frame_codec() {
  return {.id = Codec::lz4_frame,
          .name = "lz4_frame",
          .levels = lz4_levels,
          .bound = lz4_frame_bound,
          .encode = encode_lz4_frame,
          .decode = decode_lz4_frames,
          .encoder = {"codecs/lz4/encode.cuh", "lz4::FrameEncoder"},
          .decoder = warp_decoder("codecs/lz4/decode.cuh", "lz4::FrameDecoder")};
}

}  // namespace zipflow::detail
