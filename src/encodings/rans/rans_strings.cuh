// Each warp decodes a segment straight to the output. A tile of the domain stands for `block_segments` of
// them.
#pragma once

#include "codecs/rans/bytes.cuh"
#include "codecs/rans/rans.cuh"

namespace zf {

struct RansBytes {
  static constexpr u32 block_segments = 16;

  struct Shared {
    rans::ByteTable table;
    rans::ByteWindow windows[block_warps];
  };

  ZF_INLINE static void make(Block& block, Tile tile, Shared& shared, u8* out, u32 total, u32 segment_bytes,
                             const u32* table, const u32* starts, const u32* streams, u32 total_words) {
    shared.table.fill(table);
    barrier();
    const u32 end = (tile.start + tile.count) / (tile_size / block_segments);
    ZF_NO_UNROLL
    for (u32 index = tile.index * block_segments + warp_index(); index < end; index += block_warps) {
      const u32 first = index * segment_bytes;
      const u32 count = lesser(total - first, segment_bytes);
      const Range words{load(starts + index), load(starts + index + 1)};
      const bool placed = words.begin <= words.end && words.size() >= rans::byte_state_words &&
                          words.end <= total_words && (index != 0 || words.begin == 0) &&
                          (first + count != total || words.end == total_words);
      if (!block.check(placed)) continue;
      rans::ByteDecoder decoder(shared.table, shared.windows[warp_index()], streams + words.begin,
                                words.size());
      decoder.decode(count, out + first);
      block.check(decoder.ended());
    }
  }
};

}  // namespace zf
