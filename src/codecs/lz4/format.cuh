// LZ4's constants, and its sequences one at a time. The host includes this file too.
#pragma once

#include "codecs/lz/element.cuh"

namespace zf::lz4 {

constexpr u32 least_match = 4;
constexpr u32 most_distance = 0xffff;
constexpr u32 distance_bytes = 2;
// A half of a token, and then each byte that extends it, is followed by another byte if it has this value.
constexpr u32 full_nibble = 15;
constexpr u32 full_byte = 255;

constexpr u32 frame_magic = 0x184d2204;
constexpr u32 legacy_magic = 0x184c2102;
constexpr u32 skippable_magic = 0x184d2a50;  // with anything in the low four bits
// Of a magic number, a block's size, a checksum and the like.
constexpr u32 field_bytes = 4;
// In a block's size.
constexpr u32 stored_flag = 0x80000000;

// The bits of a frame descriptor's first two bytes.
namespace flags {
constexpr u32 dictionary = 1 << 0;
constexpr u32 content_checksum = 1 << 2;
constexpr u32 content_size = 1 << 3;
constexpr u32 block_checksums = 1 << 4;
constexpr u32 independent_blocks = 1 << 5;
constexpr u32 version = 1 << 6;
constexpr u32 block_size_shift = 12;
constexpr u32 least_block_size_code = 4;
// Of these bits, exactly `fixed_value` are set.
constexpr u32 fixed = 0xcfc2;
constexpr u32 fixed_value = version | least_block_size_code << block_size_shift;
}  // namespace flags

constexpr u32 block_bytes_of_code(u32 code) { return 256U << 2 * code; }
constexpr u64 block_bound(u64 size) { return size + size / full_byte + 16; }

// Returns false if the block ends first.
constexpr bool extend_length(lz::Reader& block, u64& length) {
  if (length != full_nibble) return true;
  while (block.left() != 0) {
    const u32 more = block.byte();
    length += more;
    if (more != full_byte) return true;
  }
  return false;
}

struct Elements {
  static constexpr lz::Element read(lz::Reader& block) {
    if (block.left() == 0) return {Cause::cut_short};
    const u32 token = block.byte();
    lz::Element element;
    element.literal_size = token >> 4;
    if (!extend_length(block, element.literal_size) || element.literal_size > block.left())
      return {Cause::cut_short};
    element.literals = block.take(element.literal_size).bytes;
    element.is_last = block.left() == 0;
    if (element.is_last) return element;
    if (block.left() < distance_bytes) return {Cause::cut_short};
    element.distance = block.number(distance_bytes);
    element.match_size = token & full_nibble;
    if (!extend_length(block, element.match_size)) return {Cause::cut_short};
    element.match_size += least_match;
    return element;
  }
};

}  // namespace zf::lz4
