#pragma once

#include "simt/block.cuh"

namespace zf {

template <class T>
struct AddSource {
  template <class Source, class Rest>
  ZF_INLINE static auto make(Block&, Tile, T sign, Source source, Rest rest) {
    return [=](u32 i) -> T { return sign * static_cast<T>(source(i)) + rest(i); };
  }
};

}  // namespace zf
