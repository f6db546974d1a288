#pragma once

#include "ir/memory.cuh"
#include "simt/marks.cuh"

namespace zf {

// `Width` is that of the map's entries.
template <class T, u32 Width>
struct LookUp {
  using Entry = typename WordOf<Width>::Type;

  template <class Source, class Choices>
  ZF_INLINE static auto make(Block& block, Tile, const Entry* entries, u64 base, u32 keys, u32 planes,
                             Source source, Choices choices) {
    return [=, &block](u32 i) -> T {
      const u64 key = source(i) - base;
      const u32 plane = choices(i) - 1;
      return block.check(key < keys && plane < planes)
                 ? load(entries + (plane * keys + static_cast<u32>(key)))
                 : 0;
    };
  }
};

template <class T, u32 Width>
struct LookUpWithStrays {
  using Shared = Marks;
  using Map = LookUp<T, Width>;

  template <class Source, class Choices, class Strays>
  ZF_INLINE static auto make(Block& block, Tile tile, Tile stray_tile, Marks& marks,
                             const typename Map::Entry* entries, u64 base, u32 keys, u32 planes,
                             Source source, Choices choices, Strays strays) {
    marks.mark_where(block, tile.count, [&](u32 i) { return choices(i) == 0; });
    block.require(marks.total() == stray_tile.count);
    const auto look_up = Map::make(block, tile, entries, base, keys, planes, source, choices);
    return [=, &marks](u32 i) -> T { return marks.test(i) ? strays(marks.latest(i)) : look_up(i); };
  }
};

}  // namespace zf
