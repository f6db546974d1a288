// What a plug-in's device source works on.
//
// That source defines a struct `Codec`, whose functions are parts of the user's decoder. Each takes a chunk,
// an iteration of the outer and of the inner loop, and the values that the outer one carries. They reach
// memory only through the chunk, at indices below its counts or else at 0, and set `failed` if they wanted
// more. llvm/lowering/extraction.hpp lists them.
#pragma once

#include "ir/memory.cuh"
#include "simt/scan.cuh"

namespace zf::plugin {

constexpr u32 most_settings = 4;

// Lives in shared memory.
template <class Value>
struct alignas(unit_bytes) TileOf : SharedArray<Value, tile_size> {
  ZF_INLINE void clear() {
    for (u32 unit = thread_index(); unit < sizeof(TileOf) / unit_bytes; unit += block_threads)
      reinterpret_cast<Unit*>(this)[unit] = {};
  }
};

// For the forms that take each value as a result.
constexpr TileOf<u32>* no_values = nullptr;

template <class Kept, class First, class Second, class Third>
struct Chunk {
  TileOf<Kept>* values;
  First first;
  Second second;
  Third third;
  u32 first_code = 0;
  u32 code_count = 0;
  u32 first_value = 0;
  u32 count = 0;
  u64 settings[most_settings] = {};
  bool failed = false;

  template <u32 Stream>
  ZF_INLINE auto code(u32 index) const {
    if constexpr (Stream == 0) return first(first_code + index);
    if constexpr (Stream == 1) return second(first_code + index);
    if constexpr (Stream == 2) return third(first_code + index);
  }
  ZF_INLINE Kept& value(u32 index) const { return (*values)[first_value + index]; }
};

struct NoCodes {};

// Chunk `index` of the tile, or one of no values past its end. From `starts` on, the parameters are the
// stage's. With a `Width`, the codes are words of that size in `table`.
template <class Codec, u32 Width, class Kept, class First = NoCodes, class Second = NoCodes,
          class Third = NoCodes>
ZF_INLINE auto find_chunk(Block& block, Tile tile, Tile codes, TileOf<Kept>* values, u32 index,
                          u32 chunk_values, const u32* starts, const u16* ends, const u64* settings,
                          const u8* table, u32 table_count, First first = {}, Second second = {},
                          Third third = {}) {
  if constexpr (Width != 0) {
    const Range range = block.range(tile, starts, table_count);
    codes.count = range.size();
    const auto* words = reinterpret_cast<const typename WordOf<Width>::Type*>(table) + range.begin;
    return find_chunk<Codec, 0>(block, tile, codes, values, index, chunk_values, starts, ends, settings,
                                table, 0, [=](u32 i) { return load(words + i); });
  } else {
    Chunk<Kept, First, Second, Third> chunk{values, first, second, third};
    block.require(tile.count == 0 || codes.count > 0);
    chunk.first_value = lesser(index * chunk_values, tile.count);
    chunk.count = lesser(chunk_values, tile.count - chunk.first_value);
    const u64 entry = u64{tile.index} * (tile_size / chunk_values) + index;
    Range own{chunk.first_value, chunk.first_value + chunk.count};
    if constexpr (Codec::counts_codes) {
      own = {index == 0 ? 0U : load(ends + entry - 1), load(ends + entry)};
      chunk.failed = chunk.count > 0 && (own.begin > own.end || own.end > codes.count);
      if (chunk.failed) own = {0, 0};
    }
    chunk.first_code = index == 0 ? 0 : lesser(own.begin, codes.count - 1);
    chunk.code_count = own.size();
    ZF_UNROLL
    for (u32 k = 0; k != Codec::setting_count; ++k)
      chunk.settings[k] = load(settings + entry * Codec::setting_count + k);
    return chunk;
  }
}

// For the forms in which a tile is one chunk.
template <class Codec, u32 Width, class Kept, class... Stored>
ZF_INLINE auto whole_chunk(Block& block, Tile tile, Tile codes, TileOf<Kept>* values, Argument,
                           Stored... stored) {
  auto chunk = find_chunk<Codec, Width>(block, tile, codes, values, 0, tile_size, stored...);
  block.require(!chunk.failed);
  chunk.failed = false;
  return chunk;
}

}  // namespace zf::plugin
