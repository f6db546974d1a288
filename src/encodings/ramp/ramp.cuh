#pragma once

#include "simt/marks.cuh"

namespace zf {

template <class T>
struct Ramp {
  struct Shared {
    Runs runs;
    T origins[tile_size];  // what each run would be at the start of the tile
  };

  template <class Starts, class Strides, class Counts>
  ZF_INLINE static auto make(Block& block, Tile tile, Tile runs, Shared& shared, Starts starts,
                             Strides strides, Counts counts) {
    shared.runs.find(block, tile, runs, counts, [&](u32 run, u32 first) {
      shared.origins[run] = starts(run) - T{strides(run)} * first;
    });
    return [=, &shared](u32 i) -> T {
      const u32 run = shared.runs.starts.latest(i);
      return shared.origins[run] + T{strides(run)} * i;
    };
  }
};

}  // namespace zf
