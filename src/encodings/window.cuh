// What a sample tells the GPU's encoders of `patches` and `bins`. The host includes this file too.
#pragma once

#include "simt/types.cuh"

namespace zf {

// The values from `low` that `width` bits can count to, wrapping at the word.
struct alignas(unit_bytes) Window {
  static constexpr u32 widest = 31;

  u64 low;
  u32 width;

  template <class T>
  constexpr bool holds(T value) const {
    return static_cast<T>(value - low) < 1U << width;
  }
};

// A bin for each of three windows, each within the next, and one for all other values.
constexpr u32 gpu_bins = 4;

}  // namespace zf
