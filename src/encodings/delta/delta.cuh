#pragma once

#include "simt/scan.cuh"

namespace zf {

template <class T>
struct PrefixSum {
  struct Shared {
    SharedArray<T, tile_size> sums;
    BlockScan<T> scan;
  };

  template <class Deltas>
  ZF_INLINE static auto make(Block&, Tile tile, Shared& shared, const T* bases, Deltas deltas) {
    shared.scan.over_tile(tile.count, load(bases + tile.index), deltas,
                          [&](u32 i, T, T sum) { shared.sums[i] = sum; });
    barrier();
    return [&shared](u32 i) -> T { return shared.sums[i]; };
  }
};

}  // namespace zf
