// The kernel that writes the tiles of a piece to their places. A thread takes some rows of one lane.
#pragma once

#include "live/stage.cuh"

namespace zf::wire {

// The element, or what it adds to the one above.
template <class T>
ZF_INLINE T step_at(const Tile& tile, const T* lane, u32 row) {
  if (row < tile.whole_rows()) return lane[0];
  const u32 bit = (row - tile.whole_rows()) * tile.bits;
  const u32 shift = bit % word_bits<T>;
  const T* word = lane + (tile.whole_rows() + bit / word_bits<T>)*lanes<T>;
  T code = word[0] >> shift;
  if (shift + tile.bits > word_bits<T>) code |= word[lanes<T>] << (word_bits<T> - shift);
  if (tile.bits < word_bits<T>) code &= (T{1} << tile.bits) - 1;
  return static_cast<T>(tile.base) + (code << tile.zeros);
}

template <class T>
ZF_INLINE void decode_tile(const Tile& tile, const T* words, T* sums) {
  constexpr u32 own_rows = tile_bytes / sizeof(T) / block_threads;
  const u32 lane = thread_index() % lanes<T>;
  const u32 first = thread_index() / lanes<T> * own_rows;
  const u32 end = lesser<u32>(first + own_rows, (tile.bytes / sizeof(T) + lanes<T> - 1 - lane) / lanes<T>);
  const bool has_deltas = tile.plan.method == Method::deltas;

  T above = 0;
  if (has_deltas) {
    T sum = 0;
    for (u32 row = first; row < end; ++row) sum += step_at(tile, words + lane, row);
    sums[thread_index()] = sum;
    barrier();
    for (u32 thread = lane; thread < thread_index(); thread += lanes<T>) above += sums[thread];
  }
  for (u32 row = first; row < end; ++row) {
    const T element = above + step_at(tile, words + lane, row);
    store(reinterpret_cast<T*>(tile.place) + row * lanes<T> + lane, element);
    if (has_deltas) above = element;
  }
}

}  // namespace zf::wire

ZF_KERNEL void kernel(ZF_PARAMETERS(zf::wire::Job) job) {
  using namespace zf;
  using namespace wire;
  ZF_SHARED Unit payload[tile_units];
  ZF_SHARED u64 sums[block_threads];
  const Tiles& piece = job.pieces[block_row()];
  if (block_column() >= piece.count) return;
  const wire::Tile tile = bring_tile(piece);
  bring_units(payload, piece.payloads + tile.payload, tile.payload_rows() * row_units);
  if (tile.plan.method == Method::plain && tile.base == 0 && lies_in_units(tile))
    return send_units(tile.place, payload, tile.bytes / unit_bytes);
  with_element(tile.plan.width, [&](auto zero) {
    using T = decltype(zero);
    decode_tile(tile, reinterpret_cast<const T*>(payload), reinterpret_cast<T*>(sums));
  });
}
