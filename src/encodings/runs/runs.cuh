#pragma once

#include "simt/marks.cuh"

namespace zf {

template <class Source>
ZF_INLINE void mark_runs(Block& block, Tile tile, Marks& marks, const Source& source) {
  marks.mark_where(block, tile.count,
                   [&](u32 i) { return (source(i) != source(greater(i, 1U) - 1)) | (i == 0); });
}

template <class T>
struct AddRunBase {
  using Shared = Marks;

  template <class Source, class Rest, class Bases>
  ZF_INLINE static auto make(Block& block, Tile tile, Tile runs, Marks& marks, Source source, Rest rest,
                             Bases bases) {
    mark_runs(block, tile, marks, source);
    block.require(marks.total() == runs.count);
    return [=, &marks](u32 i) -> T { return T{bases(marks.latest(i))} + rest(i); };
  }
};

template <class T>
struct AddPosition {
  struct Shared {
    Marks marks;
    u16 starts[tile_size];
  };

  template <class Source, class Rest>
  ZF_INLINE static auto make(Block& block, Tile tile, Shared& shared, Source source, Rest rest) {
    mark_runs(block, tile, shared.marks, source);
    for (u32 i = thread_index(); i < tile.count; i += block_threads) {
      if (shared.marks.test(i)) shared.starts[shared.marks.latest(i)] = i;
    }
    barrier();
    return [=, &shared](u32 i) -> T { return T{i - shared.starts[shared.marks.latest(i)]} + rest(i); };
  }
};

}  // namespace zf
