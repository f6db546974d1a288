// How checksums read a buffer: at any address, with no access outside it, and seeing what the block has
// stored there.
#pragma once

#include "simt/bytes.cuh"

namespace zf::checksums {

// A row is what a warp loads at once.
constexpr u32 row_bytes = warp_size * unit_bytes;

// A buffer as aligned units, and the few bytes before and after them.
struct AlignedParts {
  u32 head_bytes;
  u32 unit_count;
  u32 tail_start;
  const Unit* units;

  ZF_INLINE AlignedParts(const u8* bytes, u32 size)
      : head_bytes(lesser((unit_bytes - misalignment(bytes, unit_bytes)) % unit_bytes, size)),
        unit_count((size - head_bytes) / unit_bytes),
        tail_start(head_bytes + unit_count * unit_bytes),
        units(reinterpret_cast<const Unit*>(bytes + head_bytes)) {}

  // The offset of this lane's byte among those outside the units. It is past the buffer if there is none.
  ZF_INLINE u32 odd_byte() const {
    return lane_index() < head_bytes ? lane_index() : tail_start + (lane_index() - head_bytes);
  }
};

template <class Word>
ZF_INLINE Word little_endian_at(const u8* bytes) {
  Word word = 0;
  ZF_UNROLL
  for (u32 k = 0; k < sizeof(Word); ++k) word |= Word{load_stored(bytes + k)} << 8 * k;
  return word;
}

// The bytes from `offset` on, which must all be in the buffer.
ZF_INLINE Unit unit_at(const u8* bytes, u32 size, u32 offset) {
  const u8* first = bytes + offset;
  if (misalignment(first, unit_bytes) == 0) return load_stored(reinterpret_cast<const Unit*>(first));
  const u32 skew = misalignment(first, 4);
  Unit unit;
  if (offset >= skew && offset - skew + unit_bytes + 4 <= size) {
    const auto* words = reinterpret_cast<const u32*>(first - skew);
    ZF_UNROLL
    for (u32 k = 0; k < 4; ++k)
      unit.words[k] = funnel_right(load_stored(words + k), load_stored(words + k + 1), 8 * skew);
  } else {
    ZF_UNROLL
    for (u32 k = 0; k < 4; ++k) unit.words[k] = little_endian_at<u32>(first + 4 * k);
  }
  return unit;
}

}  // namespace zf::checksums
