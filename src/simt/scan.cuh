// Prefix sums over a warp, a block and a tile.
#pragma once

#include "simt/block.cuh"

namespace zf {

// A tile is scanned in rounds, in which each thread takes `scan_values` adjacent values.
constexpr u32 round_size = block_threads * scan_values;
static_assert(tile_size % round_size == 0);

// Shared memory in which threads that each take a few adjacent values meet no bank conflicts.
template <class T, u32 Size>
class SharedArray {
 public:
  ZF_INLINE T& operator[](u32 index) { return values_[index + index / per_row]; }

 private:
  static constexpr u32 per_row = 128 / sizeof(T);
  T values_[Size + Size / per_row];
};

template <class T>
ZF_INLINE T warp_inclusive_sum(T value) {
  ZF_UNROLL
  for (u32 distance = 1; distance < warp_size; distance *= 2) {
    const T below = shuffle_up(value, distance);
    if (thread_index() % warp_size >= distance) value += below;
  }
  return value;
}

// The last lane whose `start` is at most this lane's `value`. The starts rise from lane to lane.
ZF_INLINE u32 last_lane_within(u32 start, u32 value) {
  u32 lane = 0;
  ZF_UNROLL
  for (u32 stride = warp_size / 2; stride > 0; stride /= 2) {
    if (shuffle(start, lane + stride) <= value) lane += stride;
  }
  return lane;
}

template <class T>
struct Sums {
  T before;  // of the threads below this one
  T total;
};

// Lives in shared memory.
template <class T>
class BlockScan {
 public:
  // Holds one barrier. Rounds alternate between two sets of totals, so they need no second one.
  ZF_INLINE Sums<T> sum(T value, u32 round) {
    T* totals = warp_totals_[round % 2];
    const u32 warp = thread_index() / warp_size;
    const T inclusive = warp_inclusive_sum(value);
    if (thread_index() % warp_size == warp_size - 1) totals[warp] = inclusive;
    barrier();
    Sums<T> sums{inclusive - value, 0};
    ZF_UNROLL
    for (u32 other = 0; other < block_warps; ++other) {
      if (other < warp) sums.before += totals[other];
      sums.total += totals[other];
    }
    return sums;
  }

  // Calls visit(index, sum before, sum after) for each of `count` values, never ahead of the first barrier.
  // The sums begin at `start`; the last is returned.
  template <class Input, class Visit>
  ZF_INLINE T over_tile(u32 count, T start, const Input& input, const Visit& visit) {
    ZF_NO_UNROLL
    for (u32 round = 0; round * round_size < count; ++round) {
      const u32 first = round * round_size + thread_index() * scan_values;
      T values[scan_values];
      T own = 0;
      ZF_UNROLL
      for (u32 k = 0; k < scan_values; ++k) {
        // Clamping the index, where a branch would do, keeps the loads of all values in flight together.
        const T value = input(lesser(first + k, count - 1));
        values[k] = first + k < count ? value : 0;
        own += values[k];
      }
      const Sums<T> sums = sum(own, round);
      T running = start + sums.before;
      ZF_UNROLL
      for (u32 k = 0; k < scan_values; ++k) {
        if (first + k < count) visit(first + k, running, running + values[k]);
        running += values[k];
      }
      start += sums.total;
    }
    return start;
  }

 private:
  alignas(unit_bytes) T warp_totals_[2][block_warps];
};

}  // namespace zf
