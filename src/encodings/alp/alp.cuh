#pragma once

#include "simt/block.cuh"

namespace zf {

template <class T>
struct Decimal {
  template <class Digits, class Corrections>
  ZF_INLINE static auto make(Block&, Tile, u64 power_bits, Digits digits, Corrections corrections) {
    return [=, power = double_of(power_bits)](u32 i) -> T {
      if constexpr (sizeof(T) == 4) {
        return bits_of(static_cast<float>(divide(static_cast<i32>(digits(i)), power))) + corrections(i);
      } else {
        return bits_of(divide(static_cast<double>(static_cast<i64>(digits(i))), power)) + corrections(i);
      }
    };
  }
};

}  // namespace zf
