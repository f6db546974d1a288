#pragma once

#include "simt/marks.cuh"

namespace zf {

template <class T>
struct Ramp {
  struct Shared {
    Runs runs;
    u16 firsts[tile_size];
  };

  template <class Starts, class Strides, class Counts>
  ZF_INLINE static auto make(Block& block, Tile tile, Tile runs, Shared& shared, Starts starts,
                             Strides strides, Counts counts) {
    shared.runs.find(block, tile, runs, counts, [&](u32 run, u32 first) { shared.firsts[run] = first; });
    return [=, &shared](u32 i) -> T {
      const u32 run = shared.runs.starts.latest(i);
      return starts(run) + T{strides(run)} * (i - shared.firsts[run]);
    };
  }
};

}  // namespace zf
