// Bins as a dictionary: one of no width for each listed value, in rising order, and a last one that holds any
// other value whole.
#pragma once

#include "encodings/bitpack/encode.cuh"
#include "encodings/for/steps.cuh"

namespace zf {

// Lives in shared memory.
class ListedWriter {
 public:
  template <class T>
  ZF_INLINE void write(TileStore tile, u32 count, const T* lows, u32 listed, Heap heap, u32* position,
                       PackedEntry codes_entry) {
    T* list = reinterpret_cast<T*>(list_);
    ZF_UNROLL
    for (u32 k = thread_index(); k <= most_listed; k += block_threads)
      list[k] = load(lows + lesser(k, listed - 1));
    barrier();
    Values<u32> codes{{}, 0, count};
    find_codes(tile, list, listed, codes);
    codes.pad(0);
    u32 marks = 0;
    ZF_UNROLL
    for (u32 k = 0; k < own_values; ++k) marks |= codes.own[k] == listed ? 1 << k : 0;
    const Sums<u32> others = scan_.sum(count_ones(marks), 0);
    if (others.total != 0) write_others<T>(tile, marks, others, heap, position);
    pack_bits(codes, bit_width(others.total != 0 ? listed : listed - 1), heap, tile.staging(), sent_,
              codes_entry);
  }

 private:
  // A few binary searches advance together.
  template <class T>
  ZF_INLINE static void find_codes(TileStore tile, const T* list, u32 listed, Values<u32>& codes) {
    constexpr u32 batch = 4;
    ZF_UNROLL
    for (u32 first = 0; first < own_values; first += batch) {
      const T* values = &tile.at<T>(own_start()) + first;
      u32* found = codes.own + first;
      ZF_NO_UNROLL
      for (u32 stride = (1U << bit_width(listed - 1)) / 2; stride != 0; stride /= 2) {
        ZF_UNROLL
        for (u32 k = 0; k < batch; ++k) found[k] += list[found[k] + stride - 1] < values[k] ? stride : 0;
      }
      ZF_UNROLL
      for (u32 k = 0; k < batch; ++k) found[k] = list[found[k]] == values[k] ? found[k] : listed;
    }
  }

  // Ends with a barrier.
  template <class T>
  ZF_INLINE void write_others(TileStore tile, u32 marks, Sums<u32> others, Heap heap, u32* position) {
    if (const u32 claimed = heap.claim(units_for<T>(others.total), claimed_)) {
      if (thread_index() == 0) store(position, claimed * (unit_bytes / 4));
      T* out = heap.list_at<T>(claimed, others.total) + others.before;
      for (; marks != 0; marks &= marks - 1) store(out++, tile.at<T>(own_start() + low_zeros(marks)));
    }
    barrier();
  }

  u64 list_[most_listed + 1];
  BlockScan<u32> scan_;
  u32 claimed_;
  u32 sent_;
};

}  // namespace zf
