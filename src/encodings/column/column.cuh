#pragma once

#include "ir/memory.cuh"

namespace zf {

// The lowest word of each value of `Width` bytes.
template <class T, u32 Width>
struct ReadColumn {
  using Word = typename WordOf < Width<sizeof(T) ? Width : sizeof(T)>::Type;
  static constexpr u32 stride = Width / sizeof(Word);
  static constexpr u32 line_values = 128 / Width;

  ZF_INLINE static auto make(Block&, Tile tile, const Word* values) {
    const Word* first = values + u64{tile.start} * stride;
    for (u32 i = thread_index() * line_values; i < tile.count; i += block_threads * line_values)
      prefetch(first + i * stride);
    return [=](u32 i) -> T { return load(first + i * stride); };
  }
};

template <class T>
struct Extend {
  template <class Words>
  ZF_INLINE static auto make(Block&, Tile, T mask, T sign, Words words) {
    return [=](u32 i) -> T { return ((words(i) & mask) ^ sign) - sign; };
  }
};

}  // namespace zf
