// Divides multiples of a factor, and tells them from other numbers, by multiplying.
#pragma once

#include "base/numbers.hpp"

namespace zipflow::detail {

template <class T>
class ExactDivisor {
 public:
  explicit ExactDivisor(T factor) : shift_(std::countr_zero(factor)), limit_(~T{0} / factor) {
    const T odd = factor >> shift_;
    inverse_ = odd;
    // Each step of Newton's method doubles the correct low bits, from three.
    for (int bits = 3; bits < 64; bits *= 2) inverse_ *= 2 - odd * inverse_;
  }

  T quotient(T multiple) const { return std::rotr(static_cast<T>(multiple * inverse_), shift_); }
  bool divides(T value) const { return quotient(value) <= limit_; }

  // The factor is an odd number shifted left by `shift`, and `inverse` times that odd number wraps to 1.
  int shift() const { return shift_; }
  T inverse() const { return inverse_; }

 private:
  int shift_;
  T limit_;
  T inverse_;
};

}  // namespace zipflow::detail
