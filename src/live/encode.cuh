// The kernel that fills a piece. The host gives each tile its place, its plan and room for all its bytes, and
// gets back the tile as it was coded.
#pragma once

#include "live/stage.cuh"
// After the block's size is known.
#include "encodings/for/encode.cuh"
#include "encodings/for/steps.cuh"

namespace zf::wire {

// What is coded of a tile's elements, from its first coded row on.
template <class T>
struct Coded {
  const T* elements;
  bool has_deltas;

  ZF_INLINE T operator[](u32 index) const {
    return has_deltas ? static_cast<T>(elements[index + lanes<T>] - elements[index]) : elements[index];
  }
};

// Distances from the first value count as signed, so a range may straddle any point where numbers wrap.
template <class T>
ZF_INLINE void fit_tile(Tile& tile, Coded<T> coded, u64 (&warps)[3][block_threads / warp_size]) {
  constexpr T sign = T{1} << (word_bits<T> - 1);
  const T origin = coded[0] + sign;
  T least = sign;
  T most = sign;
  T differences = 0;
  for (u32 index = thread_index(); index < (tile.rows() - tile.whole_rows()) * lanes<T>;
       index += block_threads) {
    const T distance = coded[index] - origin;
    least = lesser(least, distance);
    most = greater(most, distance);
    differences |= distance ^ sign;
  }
  u64 found[3] = {least, static_cast<T>(~most),
                  differences == 0 ? word_bits<T> : low_zeros<u64>(differences)};
  for (u32 k = 0; k < 3; ++k) {
    found[k] = warp_least(found[k]);
    if (lane_index() == 0) warps[k][thread_index() / warp_size] = found[k];
  }
  barrier();
  for (u32 k = 0; k < 3; ++k) {
    for (const u64 other : warps[k]) found[k] = lesser(found[k], other);
  }
  tile.fit(static_cast<T>(origin + found[0]), bit_width(u64{static_cast<T>(~found[1] - found[0])}), found[2]);
}

// A thread gathers the codes that reach into each of its words.
template <class T>
ZF_INLINE void pack_tile(const Tile& tile, Coded<T> coded, T* words) {
  const u32 whole_words = tile.whole_rows() * lanes<T>;
  if (thread_index() < whole_words) words[thread_index()] = coded.elements[thread_index()];
  const u32 bits = (tile.rows() - tile.whole_rows()) * tile.bits;
  for (u32 index = thread_index(); index / lanes<T> * word_bits<T> < bits; index += block_threads) {
    const u32 first = index / lanes<T> * word_bits<T>;
    const u32 end = lesser(first + word_bits<T>, bits);
    T word = 0;
    for (u32 row = first / tile.bits, bit = row * tile.bits; bit < end; ++row, bit += tile.bits) {
      const T code = static_cast<T>(coded[row * lanes<T> + index % lanes<T>] - tile.base) >> tile.zeros;
      word |= bit < first ? code >> (first - bit) : code << (bit - first);
    }
    words[whole_words + index] = word;
  }
  barrier();
}

template <class T>
ZF_INLINE void bring_elements(Unit* shared, const Tile& tile) {
  if (lies_in_units(tile)) return bring_units(shared, tile.place, tile.bytes / unit_bytes);
  ZF_UNROLL_BY(8)
  for (u32 index = thread_index(); index < tile.bytes / sizeof(T); index += block_threads)
    reinterpret_cast<T*>(shared)[index] = load(reinterpret_cast<const T*>(tile.place) + index);
  barrier();
}

}  // namespace zf::wire

ZF_KERNEL void kernel(ZF_PARAMETERS(zf::wire::Job) job) {
  using namespace zf;
  using namespace wire;
  ZF_SHARED Unit elements[tile_units];
  ZF_SHARED Unit payload[tile_units];
  ZF_SHARED u64 warps[3][block_threads / warp_size];
  const Tiles& piece = job.pieces[block_row()];
  if (block_column() >= piece.count) return;
  wire::Tile tile = bring_tile(piece);
  with_element(tile.plan.width, [&](auto zero) {
    using T = decltype(zero);
    bring_elements<T>(elements, tile);
    const Coded<T> coded{reinterpret_cast<const T*>(elements), tile.plan.method == Method::deltas};
    if (tile.plan.method != Method::plain) fit_tile(tile, coded, warps);
    if (tile.plan.method != Method::plain) pack_tile(tile, coded, reinterpret_cast<T*>(payload));
  });
  send_units(piece.payloads + tile.payload, tile.plan.method == Method::plain ? elements : payload,
             tile.payload_rows() * row_units);
  if (thread_index() == 0) piece.first[block_column()] = tile;
}
