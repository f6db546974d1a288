#pragma once

#include "encodings/bitpack/encode.cuh"

namespace zf {

// Lives in shared memory.
class RunFinder {
 public:
  // Leaves a value for each run in `tile`, and returns how many. Ends with a barrier.
  template <class T>
  ZF_INLINE u32 find(TileStore tile, u32 count) {
    const Values<T> values = tile.read<T>(count);
    u32 heads = thread_index() == 0 || values.own[0] != tile.before_own<T>() ? 1 : 0;
    ZF_UNROLL
    for (u32 k = 1; k < own_values; ++k) heads |= values.own[k] != values.own[k - 1] ? 1 << k : 0;
    heads &= values.real();

    const Sums<u32> runs = scan_.sum(count_ones(heads), 0);
    u32 run = runs.before;
    ZF_UNROLL
    for (u32 k = 0; k < own_values; ++k) {
      if ((heads >> k & 1) == 0) continue;
      tile.at<T>(run) = values.own[k];
      starts_[run++] = own_start() + k;
    }
    if (thread_index() == 0) starts_[runs.total] = count;
    barrier();
    return runs.total;
  }

  // Of the runs that were just found, padded with zeros. Holds one barrier.
  ZF_INLINE Values<u32> lengths(u32 runs, u32& width) {
    Values<u32> values{{}, 0, runs};
    u32 bits = 0;
    if (values.has_any()) {
      u32 start = starts_[own_start()];
      ZF_UNROLL
      for (u32 k = 0; k < own_values; ++k) {
        const u32 end = starts_[lesser(own_start() + k + 1, runs)];
        values.own[k] = end - start;
        bits |= end - start;
        start = end;
      }
    }
    bits = warp_or(bits);
    if (lane_index() == 0) warp_bits_[thread_index() / warp_size] = bits;
    barrier();
    ZF_UNROLL
    for (u32 warp = 0; warp < block_warps; ++warp) bits |= warp_bits_[warp];
    width = bit_width(bits);
    return values;
  }

  ZF_INLINE void pack_lengths(u32 runs, Heap heap, PackedEntry entry) {
    u32 width = 0;
    const Values<u32> values = lengths(runs, width);
    pack_bits(values, width, heap, reinterpret_cast<Unit*>(&starts_), position_, entry);
  }

 private:
  alignas(unit_bytes) SharedArray<u16, tile_size + 1> starts_;
  BlockScan<u32> scan_;
  u32 warp_bits_[block_warps];
  u32 position_;
};

}  // namespace zf
