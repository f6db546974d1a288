#pragma once

#include "codecs/rans/rans.cuh"
#include "encodings/symbols/streams.cuh"

namespace zf {

template <class T>
struct Rans {
  // A larger table is read through the L1 cache.
  static constexpr u32 shared_slots = 1024;

  struct Shared {
    u16 slots[tile_size];
  };
  struct Passing {
    u32 entries[shared_slots];
    StagedStream<warp_size + tile_size / 2, 1> stream;
  };

  ZF_INLINE static auto make(Block& block, Tile tile, Shared& shared, Passing& passing, const u32* table,
                             u32 precision, const u32* starts, const Unit* streams, u32 total_words,
                             u32 lane_values) {
    const u32 slots = 1U << precision;
    ZF_UNROLL_BY(4)
    for (u32 slot = thread_index(); slot < lesser(slots, shared_slots); slot += block_threads)
      passing.entries[slot] = load(table + slot);
    const Range range = block.range(tile, starts, total_words);
    const u32* words = passing.stream.fetch(block, streams, range);
    decode_on_one_warp(block, tile, lane_values, [&](u32 lanes) {
      const auto decode = [&](const auto& entry_of) {
        return rans::decode_slots(entry_of, precision, words, range.size(), lanes, tile.count, shared.slots);
      };
      return slots <= shared_slots ? decode([&](u32 slot) { return passing.entries[slot]; })
                                   : decode([&](u32 slot) { return load(table + slot); });
    });
    return [&shared, symbols = reinterpret_cast<const u16*>(table + slots)](u32 i) -> T {
      return load(symbols + shared.slots[i]);
    };
  }
};

}  // namespace zf
