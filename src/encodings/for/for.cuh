#pragma once

#include "simt/block.cuh"

namespace zf {

template <class T>
struct Frame {
  template <class Steps>
  ZF_INLINE static auto make(Block&, Tile tile, const T* bases, T factor, Steps steps) {
    return [=, base = load(bases + tile.index)](u32 i) -> T { return base + factor * steps(i); };
  }
};

}  // namespace zf
