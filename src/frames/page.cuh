// A block encodes or decodes a page of a segment: one tile of 8-byte elements, or several of narrower ones.
// The grid has a row for each segment.
#pragma once

#include "frames/parameters.cuh"
#include "simt/block.cuh"

namespace zf::frames {

static_assert(page_bytes == tile_size * sizeof(u64));

// Shifts stand in for divisions by the width.
struct Elements {
  u32 width;
  u32 count;

  ZF_INLINE Elements(u32 bytes, u32 element_width)
      : width(element_width), count(bytes >> (bit_width(element_width) - 1)) {}

  // Only elements of 8 bytes are word64.
  template <class T>
  ZF_INLINE static Elements of(u32 bytes, u32 width) {
    return {bytes, sizeof(T) == 8 ? 8 : width};
  }

  ZF_INLINE u32 tiles() const { return (count + tile_size - 1) / tile_size; }
  ZF_INLINE Tile tile(u32 index) const {
    const u32 start = index * tile_size;
    return {index, start, lesser(count - start, tile_size), count - start <= tile_size};
  }

  // Calls visit(tile) for those of this block's page, with a barrier between them, until it returns false.
  template <class T, class Visit>
  ZF_INLINE void for_each_tile(const Visit& visit) const {
    if constexpr (sizeof(T) == 8) {
      visit(tile(block_column()));
    } else {
      const u32 per_page = sizeof(u64) >> (bit_width(width) - 1);
      const u32 end = lesser((block_column() + 1) * per_page, tiles());
      ZF_NO_UNROLL
      for (u32 index = block_column() * per_page; visit(tile(index)) && ++index < end;) barrier();
    }
  }
};

ZF_INLINE bool is_cancelled(const EncodeParameters& job, u32 segment) {
  return job.after != nullptr && load(&job.choices[segment].is_cancelled) != 0;
}

// A struct of whole units.
template <class T>
ZF_INLINE T load_struct(const void* address) {
  union {
    Unit units[sizeof(T) / unit_bytes];
    T value;
  } both;
  ZF_UNROLL
  for (u32 k = 0; k < sizeof(T) / unit_bytes; ++k)
    both.units[k] = load(static_cast<const Unit*>(address) + k);
  ZF_UNROLL
  for (u32 k = 0; k < sizeof(T) / 4; ++k)
    both.units[k / 4].words[k % 4] = pinned(both.units[k / 4].words[k % 4]);
  return both.value;
}

}  // namespace zf::frames
