// Quick guesses at the bits a value that the planner would reach, for comparing thousands of relations.
#pragma once

#include <span>

#include "base/numbers.hpp"

namespace zipflow::detail {

// A sample is made of stretches of this many adjacent rows.
inline constexpr u32 stretch_rows = 256;

// Of a flag that is set with this probability.
double flag_bits(double probability);
// Of values in no useful order.
double unordered_bits(std::span<const u64> values);
// Of a sample: the less of that, and of the same for the differences between neighbours.
double estimate_bits(std::span<const u64> sample);
// From a sample of its own, and hoping for a dictionary as small as the repeats in it suggest.
template <class T>
double hopeful_bits(std::span<const T> values);

}  // namespace zipflow::detail
