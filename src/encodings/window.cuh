// What a sample tells the GPU's encoders of `patches` and `bins`. The host includes this file too.
#pragma once

#include "simt/types.cuh"

namespace zf {

// The values from `low` that `width` bits can count to, wrapping at the word.
struct alignas(unit_bytes) Window {
  static constexpr u32 widest = 31;

  u64 low;
  u32 width;
};

// A common factor, if it is above 1.
struct alignas(unit_bytes) Factor {
  u64 value;
  u64 inverse;  // of its odd part: their product wraps to 1
};

// A bin for each of three windows, each within the next, and one for all other values.
constexpr u32 gpu_bins = 4;
// Or a bin for each of a few listed values, and again one for all others.
constexpr u32 most_listed = 255;

}  // namespace zf
