#pragma once

#include "codecs/rans/rans.cuh"
#include "encodings/symbols/symbols.cuh"

namespace zf {

template <class T>
struct Rans {
  struct Shared {
    StagedStream<warp_size + tile_size / 2, 1> stream;
    u16 slots[tile_size];
  };

  ZF_INLINE static auto make(Block& block, Tile tile, Shared& shared, const u32* table, u32 precision,
                             const u32* starts, const Unit* streams, u32 total_words, u32 lane_values) {
    constexpr u32 sector_words = 8;
    const u32 warm_words = lesser(1U << precision, tile_size);
    for (u32 k = thread_index() * sector_words; k < warm_words; k += block_threads * sector_words)
      prefetch(table + k);
    const Range range = block.range(tile, starts, total_words);
    const u32* words = shared.stream.fetch(block, streams, range);
    decode_on_one_warp(block, tile, lane_values, [&](u32 lanes) {
      return rans::decode_slots(table, precision, words, range.size(), lanes, tile.count, shared.slots);
    });
    return [&shared, symbols = reinterpret_cast<const u16*>(table + (1U << precision))](u32 i) -> T {
      return load(symbols + shared.slots[i]);
    };
  }
};

}  // namespace zf
