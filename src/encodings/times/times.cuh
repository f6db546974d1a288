#pragma once

#include "simt/block.cuh"

namespace zf {

template <class T>
struct MultiplySource {
  template <class Source, class Quotients, class Rest>
  ZF_INLINE static auto make(Block&, Tile, u32 shift, T inverse, Source source, Quotients quotients,
                             Rest rest) {
    return [=](u32 i) -> T {
      const T multiplier = static_cast<T>(static_cast<i64>(source(i)) >> shift) * inverse;
      return multiplier * quotients(i) + rest(i);
    };
  }
};

}  // namespace zf
