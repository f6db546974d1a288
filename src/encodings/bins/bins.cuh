// The block adds up the widths, which gives each value the place of its offset.
#pragma once

#include "codecs/bits.cuh"
#include "simt/scan.cuh"

namespace zf {

template <class T>
struct Bins {
  static constexpr u32 most = 1 << 14;

  // For each value, the bit where its offset starts times `most`, plus its code.
  struct Shared {
    SharedArray<u32, tile_size + 1> places;
    BlockScan<u32> scan;
  };

  template <class Codes>
  ZF_INLINE static auto make(Block& block, Tile tile, Shared& shared, const u32* positions, const T* lows,
                             const u8* widths, u32 bins, const u32* offsets, u32 total_words, u32 zeros,
                             Codes codes) {
    const u32 first = load(positions + tile.index);
    const u32* words = offsets + first;

    bool valid = true;
    u32 end = 0;
    u32 round = 0;
    ZF_NO_UNROLL
    for (; round * round_size < tile.count; ++round) {
      const u32 start = round * round_size + thread_index() * scan_values;
      u32 places[scan_values];
      u32 bits = 0;
      ZF_UNROLL
      for (u32 k = 0; k < scan_values; ++k) {
        const u32 code = codes(lesser(start + k, tile.count - 1));
        const u32 width = load(widths + lesser(code, bins - 1));
        valid &= code < bins && width <= 8 * sizeof(T);
        places[k] = bits * most + code;
        if (start + k < tile.count) bits += width;
      }
      const Sums<u32> sums = shared.scan.sum(bits, round);
      const u32 word = (end + sums.before) / 32;
      if (u64{first} + word < total_words) prefetch(words + word);
      ZF_UNROLL
      for (u32 k = 0; k < scan_values; ++k) shared.places[start + k] = (end + sums.before) * most + places[k];
      end += sums.total;
    }
    if (thread_index() == 0) shared.places[round * round_size] = end * most;
    block.require(!barrier_any(!valid) && u64{first} + (end + 31) / 32 <= total_words);
    return [=, &shared](u32 i) -> T {
      const u32 place = shared.places[i];
      const u32 position = place / most;
      return load(lows + place % most) +
             (field_at<T>(words, position, shared.places[i + 1] / most - position) << zeros);
    };
  }
};

}  // namespace zf
