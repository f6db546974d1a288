// Values are read straight from global memory through the L1 cache, so unpacking needs no shared memory and
// no barrier. The spare unit at the end of the bits lets every value load the word after its first.
#pragma once

#include "simt/block.cuh"

namespace zf {

template <class T>
struct Unpack {
  static constexpr u32 line_units = 8;

  ZF_INLINE static auto make(Block& block, Tile tile, const u8* widths, const u32* starts, const Unit* bits,
                             u64 total_units) {
    const u32 width = load(widths + tile.index);
    const u32 start = load(starts + tile.index);
    const u32 units = units_for_bits(tile.count * width);
    block.require(width <= 8 * sizeof(T) && u64{start} + units < total_units);

    // Every leaf of a plan starts its loads here, before the first stage waits for any.
    const u32 line = thread_index() * line_units;
    if (!block.failed() && line < units) prefetch(bits + start + line);

    const auto* words = reinterpret_cast<const u32*>(bits + start);
    const u32 mask = low_mask(width);
    const u32 high_mask = low_mask(greater(width, 32U) - 32);
    return [=](u32 i) -> T {
      const u32 bit = i * width;
      const u32* word = words + bit / 32;
      const u32 second = load(word + 1);
      const u32 low = funnel_right(load(word), second, bit) & mask;
      if constexpr (sizeof(T) == 4) {
        return low;
      } else {
        return low | u64{funnel_right(second, load(word + 2), bit) & high_mask} << 32;
      }
    };
  }
};

}  // namespace zf
