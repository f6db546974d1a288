// Counts from a base in steps of a factor, with no division. Every word has a number of its own: the steps
// that lead to it if there is such a count, and something huge if there is not.
#pragma once

#include "encodings/window.cuh"
#include "simt/simt.cuh"

namespace zf {

// Of a word that is not 0.
template <class T>
ZF_INLINE u32 low_zeros(T word) {
  return bit_width(static_cast<T>(word & (T{0} - word))) - 1;
}

template <class T>
class Steps {
 public:
  ZF_INLINE Steps(T base, Factor factor)
      : base_(base),
        factor_(greater<T>(factor.value, 1)),
        inverse_(factor_ == 1 ? 1 : factor.inverse),
        zeros_(low_zeros(factor_)) {}

  ZF_INLINE bool has_factor() const { return factor_ != 1; }
  ZF_INLINE T base() const { return base_; }
  // A wider number holds low bits that the factor did not divide, and multiplying by it would drop them.
  ZF_INLINE u32 exact_bits() const { return bits - zeros_; }
  ZF_INLINE T to(T value) const { return rotate_right((value - base_) * inverse_, zeros_); }
  ZF_INLINE T value_at(T steps) const {
    return base_ + rotate_right(steps, bits - zeros_) * (factor_ >> zeros_);
  }

 private:
  static constexpr u32 bits = 8 * sizeof(T);

  ZF_INLINE static T rotate_right(T word, u32 count) {
    return word >> count % bits | word << (bits - count) % bits;
  }

  T base_;
  T factor_;
  T inverse_;
  u32 zeros_;
};

}  // namespace zf
