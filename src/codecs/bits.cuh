// Reads what bits.hpp writes.
#pragma once

#include "simt/simt.cuh"

namespace zf {

template <class T, class Position>
ZF_INLINE T field_at(const u32* packed, Position position, u32 width) {
  const u32* word = packed + position / 32;
  const u32 second = load(word + 1);
  const u32 low = funnel_right(load(word), second, position) & low_mask(width);
  if constexpr (sizeof(T) == 4) {
    return low;
  } else {
    return low | u64{funnel_right(second, load(word + 2), position) & low_mask(greater(width, 32U) - 32)}
                     << 32;
  }
}

}  // namespace zf
