// A source as a multiplier: without the factor that its values have in common. A quantity stored with two
// decimals then multiplies a price into an amount that also has two.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "base/exact_divisor.hpp"

namespace zipflow::detail {

struct Multiplier {
  u64 shift = 0;
  u64 inverse = 1;

  // The median of three samples' factors, so that a stray value does not spoil it.
  static Multiplier of(std::span<const u64> source) {
    constexpr std::size_t probes = 3 * 48;
    std::array<u64, 3> factors{};
    for (std::size_t k = 0; k < probes && !source.empty(); ++k) {
      const u64 value = source[k * source.size() / probes];
      factors[k % 3] = std::gcd(factors[k % 3], std::min(value, 0 - value));
    }
    std::ranges::sort(factors);
    const ExactDivisor<u64> divisor(std::max<u64>(factors[1], 1));
    return {static_cast<u64>(divisor.shift()), divisor.inverse()};
  }

  u64 operator()(u64 source) const { return static_cast<u64>(static_cast<i64>(source) >> shift) * inverse; }
};

// Signed and rounded towards zero. Any quotient is as good as another for a multiplier of 0.
inline u64 quotient_of(i64 value, u64 multiplier, u64 fallback) {
  if (multiplier == 0) return fallback;
  return multiplier == ~u64{0} ? 0 - static_cast<u64>(value) : value / static_cast<i64>(multiplier);
}

}  // namespace zipflow::detail
