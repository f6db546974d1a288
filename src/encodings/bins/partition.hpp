// Cuts the range of words into bins within which values are about equally common.
#pragma once

#include <span>
#include <vector>

#include "base/numbers.hpp"
#include "simd/simd.hpp"

namespace zipflow::detail {

template <class T>
struct Partition {
  std::vector<T> edges;  // where each bin starts, rising from 0; some are gaps that no probe fell in
  double bits = 0;       // that a value is expected to take, for its bin and for its place there
};

// Low bits that no value has, as in doubles that were once floats.
template <class T>
u32 common_zeros(std::span<const T> values) {
  return std::countr_zero(simd::loops<T>().any_bits(values.data(), values.size())) % (8 * sizeof(T));
}

// From about `probes` of the values, shifted right by `zeros`.
template <class T>
Partition<T> partition(std::span<const T> values, u32 zeros, std::size_t probes);

}  // namespace zipflow::detail
