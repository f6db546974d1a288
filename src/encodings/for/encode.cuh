#pragma once

#include "encodings/tile_values.cuh"

namespace zf {

// Flips the sign, so that signed values compare as unsigned ones.
template <class T>
ZF_INLINE T ordered(T value) {
  return value ^ T { 1 } << (8 * sizeof(T) - 1);
}

ZF_INLINE u64 warp_least(u64 value) {
  const u32 high = warp_least(static_cast<u32>(value >> 32));
  return u64{high} << 32 | warp_least(value >> 32 == high ? static_cast<u32>(value) : ~0U);
}

template <class T>
struct Extent {
  T base;
  u32 width;  // of the greatest value less the base
};

// Lives in shared memory.
class ExtentFinder {
 public:
  // Of the values as signed numbers, padding included. Holds one barrier, and needs another before its next
  // call.
  template <class T>
  ZF_INLINE Extent<T> find(const Values<T>& values) {
    T least = values.first;
    T most = values.first;
    if (values.has_any()) {
      ZF_UNROLL
      for (u32 k = 0; k < own_values; ++k) {
        least = is_less(values.own[k], least) ? values.own[k] : least;
        most = is_less(most, values.own[k]) ? values.own[k] : most;
      }
    }
    // The greatest is the least of the complements.
    least = warp_least(ordered(least));
    most = warp_least(static_cast<T>(~ordered(most)));
    if (lane_index() == 0) warps_[thread_index() / warp_size] = {least, most};
    barrier();
    ZF_UNROLL
    for (u32 warp = 0; warp < block_warps; ++warp) {
      least = lesser<T>(least, warps_[warp].least);
      most = lesser<T>(most, warps_[warp].most);
    }
    return {ordered(least), bit_width(static_cast<T>(~most - least))};
  }

 private:
  ZF_INLINE static bool is_less(u32 a, u32 b) { return static_cast<i32>(a) < static_cast<i32>(b); }
  ZF_INLINE static bool is_less(u64 a, u64 b) { return static_cast<i64>(a) < static_cast<i64>(b); }

  struct alignas(unit_bytes) {
    u64 least;
    u64 most;
  } warps_[block_warps];
};

template <class T>
ZF_INLINE Extent<T> subtract_least(Values<T>& values, ExtentFinder& finder) {
  const Extent<T> extent = finder.find(values);
  ZF_UNROLL
  for (u32 k = 0; k < own_values; ++k) values.own[k] -= extent.base;
  return extent;
}

}  // namespace zf
