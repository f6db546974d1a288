// The block adds up the widths, which gives each value the place of its offset.
#pragma once

#include "codecs/bits.cuh"
#include "simt/scan.cuh"

namespace zf {

template <class T>
struct Bins {
  struct Shared {
    SharedArray<u32, tile_size + 1> positions;
    BlockScan<u32> scan;
  };

  template <class Codes>
  ZF_INLINE static auto make(Block& block, Tile tile, Shared& shared, const u32* positions, const T* lows,
                             const u8* widths, u32 bins, const u32* offsets, u32 total_words, u32 zeros,
                             Codes codes) {
    const u32 first = load(positions + tile.index);
    const u32* words = offsets + first;

    bool valid = true;
    const auto width_at = [&](u32 i) {
      const u32 code = codes(i);
      const u32 width = load(widths + lesser(code, bins - 1));
      valid &= code < bins && width <= 8 * sizeof(T);
      return width;
    };
    const u32 end = shared.scan.over_tile(tile.count, 0, width_at,
                                          [&](u32 i, u32 position, u32) { shared.positions[i] = position; });
    if (thread_index() == 0) shared.positions[tile.count] = end;
    block.require(!barrier_any(!valid) && u64{first} + (end + 31) / 32 <= total_words);
    return [=, &shared](u32 i) -> T {
      const u32 position = shared.positions[i];
      return load(lows + codes(i)) +
             (field_at<T>(words, position, shared.positions[i + 1] - position) << zeros);
    };
  }
};

}  // namespace zf
