#pragma once

#include "simt/block.cuh"

namespace zf {

template <class T>
struct Zigzag {
  template <class Folded>
  ZF_INLINE static auto make(Block&, Tile, Folded folded) {
    return [=](u32 i) -> T {
      const T value = folded(i);
      return value >> 1 ^ (T{0} - (value & 1));
    };
  }
};

}  // namespace zf
