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

  ZF_INLINE u32 widest() const { return greater(greater(of(0), of(1)), greater(of(2), of(3))); }

  ZF_INLINE u32 sum(u32 codes, u32 count) const {
    const u32 even = even_bits & low_mask(2 * count);
    return count * of(0) + count_ones(codes & even) * (of(1) - of(0)) +
           count_ones(codes >> 1 & even) * (of(2) - of(0)) +
           count_ones(codes & codes >> 1 & even) * (of(3) + of(0) - of(2) - of(1));
  }

 private:
  u32 widths_;
};

// A function from an index within the tile to its value, as a step makes.
template <class T>
class FourBins {
 public:
  static constexpr u32 group_size = 16;
  static_assert(block_threads * group_size == tile_size);

  struct alignas(8) Group {
    u32 codes;
    u32 position;
  };
  struct alignas(unit_bytes) Bin {
    T low;
    u32 width;
    u32 mask;  // of the offset's last word
  };
  struct Shared {
    Group groups[block_threads];
    Bin bins[gpu_bins];
    BlockScan<u32> scan;
  };

  // The codes have been checked to lie within their buffer. The tile's offsets start at word `first`.
  ZF_INLINE FourBins(Block& block, Tile tile, Shared& shared, u32 first, const T* lows, BinWidths widths,
                     const u32* offsets, u32 total_words, const u32* codes, u32 code_width)
      : shared_(shared), widths_(widths), words_(pinned(offsets + first)) {
    const u32 thread = thread_index();
    const u32 count = lesser(tile.count - lesser(thread * group_size, tile.count), group_size);
    u32 own = 0;
    if (count != 0)
      own =
          code_width == 2 ? load(codes + thread) : spread(load(reinterpret_cast<const u16*>(codes) + thread));
    if (thread < gpu_bins) {
      const u32 width = widths.of(thread);
      shared.bins[thread] = {load(lows + thread), width, low_mask(width > 32 ? width - 32 : width)};
    }
    const Sums<u32> bits = shared.scan.sum(widths.sum(own, count), 0);
    bits_ = bits.total;
    shared.groups[thread] = {own, bits.before};
    block.require(widths.widest() <= 8 * sizeof(T) && u64{first} + (bits_ + 31) / 32 <= total_words);
    if (!block.failed()) prefetch(words_ + bits.before / 32);
    barrier();
  }

  // Of all of the tile's offsets.
  ZF_INLINE u32 bits() const { return bits_; }

  // Two neighbours share all but the last steps.
  ZF_INLINE T operator()(u32 i) const {
    const u32 even = i & ~1U;
    const Group group = shared_.groups[even / group_size];
    const u32 ahead = even % group_size;
    const u32 pair = group.codes >> 2 * ahead;
    const Bin bin = shared_.bins[pair >> 2 * (i % 2) & 3];
    const u32 position =
        group.position + widths_.sum(group.codes, ahead) + (i % 2 == 0 ? 0 : shared_.bins[pair & 3].width);
    const u32* word = words_ + position / 32;
    const u32 second = load(word + 1);
    const u32 low = funnel_right(load(word), second, position);
    if constexpr (sizeof(T) == 8) {
      const bool is_wide = bin.width > 32;
      const u32 high = is_wide ? funnel_right(second, load(word + 2), position) & bin.mask : 0;
      return bin.low + ((is_wide ? low : low & bin.mask) | u64{high} << 32);
    } else {
      return bin.low + (low & bin.mask);
    }
  }

 private:
  ZF_INLINE static u32 spread(u32 bits) {
    bits = (bits | bits << 8) & 0x00ff00ff;
    bits = (bits | bits << 4) & 0x0f0f0f0f;
    bits = (bits | bits << 2) & 0x33333333;
    return (bits | bits << 1) & BinWidths::even_bits;
  }

  Shared& shared_;
  BinWidths widths_;
  const u32* words_;
  u32 bits_;
};

}  // namespace zf
