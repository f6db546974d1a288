// Counts small numbers in a sample, for an estimate of what they cost to store.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "base/numbers.hpp"

namespace zipflow::detail {

// Numbers that differ by a multiple of 256 count as one.
class Histogram {
 public:
  void add(u64 number) {
    ++counts_[number % counts_.size()];
    ++total_;
  }

  // Of each number, entropy-coded.
  double bits() const {
    double sum = 0;
    for (const double count : counts_) sum += count == 0 ? 0 : count * std::log2(total_ / count) / total_;
    return sum;
  }

 private:
  std::array<double, 256> counts_{};
  double total_ = 0;
};

// Calls visit(index) for up to `probes` of `count`. They are spread all over, but at no fixed period, which
// the data might share.
template <class Visit>
void probe(u64 count, u64 probes, const Visit& visit) {
  probes = std::min(probes, count);
  for (u64 k = 0; k < probes; ++k) visit(k * count / probes + (k * golden_ratio >> 32) % (count / probes));
}

}  // namespace zipflow::detail
