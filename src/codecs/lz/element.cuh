// What the byte-aligned formats, LZ4 and Snappy, share between the host and the device. Each walks its blocks
// and frames with one piece of code on both, so that both refuse the same inputs for the same cause. That
// code drives a *target*:
//
//   u64 size();                          that has been written
//   u64 room();                          that is left
//   void forget_history();               no later match may reach before here
//   Cause copy(Reader bytes);
//   Cause decode(Reader block);          the elements from its position to its end
//   u32 checksum(Reader bytes);          only for frames
//   u32 checksum_since(u64 size);        only for frames: of the output
#pragma once

#include "codecs/outcome.cuh"

namespace zf::lz {

// It checks nothing: ask `left` first.
struct Reader {
  const u8* bytes;
  u64 size;
  u64 position = 0;

  constexpr u64 left() const { return size - position; }
  constexpr const u8* here() const { return bytes + position; }
  constexpr u32 byte() { return bytes[position++]; }

  // Little-endian, of at most 4 bytes.
  constexpr u32 number(u32 width) {
    u32 value = 0;
    for (u32 k = 0; k < width; ++k) value |= byte() << 8 * k;
    return value;
  }

  constexpr Reader take(u64 count) {
    position += count;
    return {here() - count, count};
  }
};

// Literals, a match or both. If it is not whole, only `cause` counts.
struct Element {
  Cause cause = Cause::none;
  bool is_last = false;
  const u8* literals = nullptr;
  u64 literal_size = 0;
  u64 match_size = 0;
  u32 distance = 0;
};

}  // namespace zf::lz
