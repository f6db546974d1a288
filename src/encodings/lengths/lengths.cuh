#pragma once

#include "simt/scan.cuh"

namespace zf {

template <class T>
struct Lengths {
  struct Shared {
    SharedArray<u32, tile_size + 1> offsets;
    BlockScan<u32> scan;
  };

  template <class Input>
  ZF_INLINE static auto make(Block& block, Tile tile, Shared& shared, const u32* starts, u32 total,
                             Input lengths) {
    const Range range = block.range(tile, starts, total);
    bool wrapped = false;
    const u32 end =
        shared.scan.over_tile(tile.count, range.begin, lengths, [&](u32 i, u32 before, u32 after) {
          shared.offsets[i] = before;
          wrapped |= after < before;
        });
    if (thread_index() == 0) shared.offsets[tile.count] = end;
    block.require(!barrier_any(wrapped) && end == range.end);
    return [&shared](u32 i) -> T { return Range{shared.offsets[i], shared.offsets[i + 1]}.word(); };
  }
};

}  // namespace zf
