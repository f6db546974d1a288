#pragma once

#include "simt/block.cuh"

namespace zf {

template <class T>
struct Gather {
  template <class Codes>
  ZF_INLINE static auto make(Block& block, Tile, const T* table, u32 entries, Codes codes) {
    return [=, &block](u32 i) -> T {
      const u32 code = codes(i);
      return load(table + (block.check(code < entries) ? code : 0));
    };
  }
};

}  // namespace zf
