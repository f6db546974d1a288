#pragma once

#include "ir/memory.cuh"

namespace zf {

// `Width` is that of the table's entries.
template <class T, u32 Width>
struct Gather {
  template <class Codes>
  ZF_INLINE static auto make(Block& block, Tile, const typename WordOf<Width>::Type* table, u32 entries,
                             Codes codes) {
    return [=, &block](u32 i) -> T {
      const u32 code = codes(i);
      return load(table + (block.check(code < entries) ? code : 0));
    };
  }
};

}  // namespace zf
