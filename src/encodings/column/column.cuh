#pragma once

#include "simt/block.cuh"

namespace zf {

template <class T>
struct Extend {
  template <class Words>
  ZF_INLINE static auto make(Block&, Tile, T mask, T sign, Words words) {
    return [=](u32 i) -> T { return ((words(i) & mask) ^ sign) - sign; };
  }
};

}  // namespace zf
