// From symbols to words.
#pragma once

#include "codecs/bits.cuh"
#include "simt/block.cuh"

namespace zf {

template <class T>
struct AddBase {
  template <class Symbols>
  ZF_INLINE static auto make(Block&, Tile, T base, Symbols symbols) {
    return [=](u32 i) -> T { return base + symbols(i); };
  }
};

template <class T>
struct AddLowBits {
  template <class Symbols>
  ZF_INLINE static auto make(Block&, Tile tile, T base, u32 shift, const u32* low_bits, Symbols symbols) {
    return [=](u32 i) -> T {
      return base + (T{symbols(i)} << shift) + field_at<T>(low_bits, u64{tile.start + i} * shift, shift);
    };
  }
};

}  // namespace zf
