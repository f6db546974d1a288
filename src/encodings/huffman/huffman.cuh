#pragma once

#include "codecs/huffman/huffman.cuh"
#include "encodings/symbols/streams.cuh"

namespace zf {

template <class T>
struct Huffman {
  struct Shared {
    u16 ranks[tile_size];
  };
  struct Passing {
    huffman::Table table;
    StagedStream<huffman::max_words, huffman::overrun_words> stream;
  };

  ZF_INLINE static auto make(Block& block, Tile tile, Shared& shared, Passing& passing,
                             const huffman::Table* table, const u32* starts, const Unit* streams,
                             u32 total_words, u32 lane_values) {
    const Range range = block.range(tile, starts, total_words);
    for (u32 k = thread_index(); k < sizeof(huffman::Table) / unit_bytes; k += block_threads)
      reinterpret_cast<Unit*>(&passing.table)[k] = load(reinterpret_cast<const Unit*>(table) + k);
    const u32* words = passing.stream.fetch(block, streams, range);
    decode_on_one_warp(block, tile, lane_values, [&](u32 lanes) {
      return huffman::decode_ranks(passing.table, words, range.size(), lanes, tile.count, shared.ranks);
    });
    return [&shared, by_rank = reinterpret_cast<const u16*>(table + 1)](u32 i) -> T {
      return load(by_rank + shared.ranks[i]);
    };
  }
};

}  // namespace zf
