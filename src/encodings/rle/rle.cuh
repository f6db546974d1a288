#pragma once

#include "simt/marks.cuh"

namespace zf {

template <class T>
struct Repeat {
  using Shared = Runs;

  template <class Values, class Lengths>
  ZF_INLINE static auto make(Block& block, Tile tile, Tile runs, Runs& shared, Values values,
                             Lengths lengths) {
    shared.find(block, tile, runs, lengths, [](u32, u32) {});
    return [=, &shared](u32 i) -> T { return values(shared.starts.latest(i)); };
  }
};

}  // namespace zf
