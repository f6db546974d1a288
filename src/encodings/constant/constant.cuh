#pragma once

#include "simt/block.cuh"

namespace zf {

template <class T>
struct Constant {
  ZF_INLINE static auto make(Block&, Tile, T value) {
    return [=](u32) { return value; };
  }
};

}  // namespace zf
