#pragma once

#include "simt/marks.cuh"

namespace zf {

template <class T>
struct Patch {
  using Shared = Marks;

  template <class Base, class Positions, class Values>
  ZF_INLINE static auto make(Block& block, Tile tile, Tile patches, Marks& marks, Base base,
                             Positions positions, Values values) {
    marks.clear();
    barrier();
    bool valid = true;
    for (u32 k = thread_index(); k < patches.count; k += block_threads) {
      const u32 position = positions(k);
      valid &= position < tile.count && (k == 0 || positions(k - 1) < position);
      marks.set(position % tile_size);
    }
    marks.seal(block, valid);
    return [=, &marks](u32 i) -> T {
      const T value = base(i);
      return marks.test(i) ? values(marks.latest(i)) : value;
    };
  }
};

}  // namespace zf
