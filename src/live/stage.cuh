// What both kernels of a live transfer start from. A piece may lie across the link, so each of its bytes is
// touched once, in whole units, and the work is done in shared memory.
#pragma once

#include "live/wire.cuh"

namespace zf {
constexpr u32 block_threads = wire::tile_threads;
constexpr u32 scan_values = 1;
}  // namespace zf

#include "simt/simt.cuh"

namespace zf::wire {

constexpr u32 row_units = row_bytes / unit_bytes;
constexpr u32 tile_units = tile_bytes / unit_bytes;

template <class T>
constexpr u32 lanes = row_bytes / sizeof(T);
template <class T>
constexpr u32 word_bits = 8 * sizeof(T);

// These hold a barrier, after their stores.
ZF_INLINE void bring_units(Unit* shared, const void* from, u32 count) {
  constexpr u32 own_units = tile_units / block_threads;
  Unit own[own_units];
  ZF_UNROLL
  for (u32 k = 0; k < own_units; ++k) {
    const u32 unit = k * block_threads + thread_index();
    if (unit < count) own[k] = load(static_cast<const Unit*>(from) + unit);
  }
  ZF_UNROLL
  for (u32 k = 0; k < own_units; ++k) {
    const u32 unit = k * block_threads + thread_index();
    if (unit < count) shared[unit] = own[k];
  }
  barrier();
}

ZF_INLINE Tile bring_tile(const Tiles& piece) {
  ZF_SHARED Tile tile;
  bring_units(reinterpret_cast<Unit*>(&tile), piece.first + block_column(), sizeof tile / unit_bytes);
  return tile;
}

ZF_INLINE void send_units(void* to, const Unit* shared, u32 count) {
  for (u32 unit = thread_index(); unit < count; unit += block_threads)
    store(static_cast<Unit*>(to) + unit, shared[unit]);
}

ZF_INLINE bool lies_in_units(const Tile& tile) {
  return (reinterpret_cast<u64>(tile.place) | tile.bytes) % unit_bytes == 0;
}

}  // namespace zf::wire
