// What the GPU's encoder writes: four bins, with codes of one or two bits. A word then holds the codes of
// sixteen values, and counting its bits finds any of their offsets, with no pass over the values.
#pragma once

#include "encodings/window.cuh"
#include "simt/scan.cuh"

namespace zf {

// The bits of the offsets of up to sixteen values, from their codes.
class BinWidths {
 public:
  static constexpr u32 even_bits = 0x55555555;

  // A byte for each bin.
  ZF_INLINE explicit BinWidths(u32 widths) : widths_(widths) {}

  ZF_INLINE u32 of(u32 code) const { return pick_bytes(widths_, 0, code | 0x4440); }

  // The codes past `count` are 0.
  ZF_INLINE u32 sum(u32 codes, u32 count) const {
    return count * of(0) + count_ones(codes & even_bits) * (of(1) - of(0)) +
           count_ones(codes & ~even_bits) * (of(2) - of(0)) +
           count_ones(codes & codes >> 1 & even_bits) * (of(3) + of(0) - of(2) - of(1));
  }

 private:
  u32 widths_;
};

template <class T>
struct FourBins {
  static constexpr u32 group_size = 16;
  static_assert(block_threads * group_size == tile_size);

  struct alignas(8) Group {
    u32 codes;
    u32 position;
  };
  struct Shared {
    Group groups[block_threads];
    T lows[gpu_bins];
    BlockScan<u32> scan;
  };

  ZF_INLINE static auto make(Block& block, Tile tile, Shared& shared, u32 first, const T* lows, BinWidths widths,
                             const u32* offsets, u32 total_words, const u32* packed_codes, u32 code_width) {
    const u32 count = lesser(tile.count - lesser(thread_index() * group_size, tile.count), group_size);
    u32 own = 0;
    if (count != 0) {
      own = code_width == 2 ? load(packed_codes + thread_index())
                            : spread(load(reinterpret_cast<const u16*>(packed_codes) + thread_index()));
    }
    own &= low_mask(2 * count);
    if (thread_index() < gpu_bins) shared.lows[thread_index()] = load(lows + thread_index());
    const Sums<u32> bits = shared.scan.sum(widths.sum(own, count), 0);
    shared.groups[thread_index()] = {own, bits.before};
    const u32 widest = greater(greater(widths.of(0), widths.of(1)), greater(widths.of(2), widths.of(3)));
    block.require(widest <= 8 * sizeof(T) && u64{first} + (bits.total + 31) / 32 <= total_words);
    const u32* words = offsets + first;
    if (!block.failed()) prefetch(words + bits.before / 32);
    barrier();

    // Two neighbours share all but the last steps.
    return [=, &shared](u32 i) -> T {
      const Group group = shared.groups[i / group_size];
      const u32 ahead = i % group_size & ~1U;
      const u32 pair = group.codes >> 2 * ahead;
      const u32 code = pair >> 2 * (i % 2) & 3;
      const u32 position = group.position + widths.sum(group.codes & low_mask(2 * ahead), ahead) +
                           (i % 2 == 0 ? 0 : widths.of(pair & 3));
      const u32* word = words + position / 32;
      const u32 width = widths.of(code);
      const u32 second = load(word + 1);
      T offset = funnel_right(load(word), second, position) & low_mask(width);
      if constexpr (sizeof(T) == 8) {
        if (width > 32) offset |= u64{funnel_right(second, load(word + 2), position) & low_mask(width - 32)} << 32;
      }
      return shared.lows[code] + offset;
    };
  }

 private:
  ZF_INLINE static u32 spread(u32 bits) {
    bits = (bits | bits << 8) & 0x00ff00ff;
    bits = (bits | bits << 4) & 0x0f0f0f0f;
    bits = (bits | bits << 2) & 0x33333333;
    return (bits | bits << 1) & BinWidths::even_bits;
  }
};

}  // namespace zf
