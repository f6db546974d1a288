// A block, which is one warp, decodes a segment straight to the output. A tile of the domain stands for one.
#pragma once

#include "codecs/chunk.cuh"
#include "simt/block.cuh"

namespace zf {

// The decoder is a coder of chunk.cuh that needs no scratch.
template <class Decoder>
struct CodedBytes {
  static_assert(block_threads == warp_size);

  using Shared = typename Decoder::Shared;

  ZF_INLINE static void make(Block& block, Tile tile, Shared& shared, u8* out, u32 total, u32 segment_bytes,
                             const u32* starts, const u8* streams, u32 stream_bytes) {
    const Range stream = block.range(tile, starts, stream_bytes);
    block.require(stream.size() <= 2 * segment_bytes);
    if (block.failed()) return;
    const u32 first = tile.index * segment_bytes;
    const u32 size = lesser(total - first, segment_bytes);
    const Outcome outcome =
        Decoder::run(shared, nullptr, {in_global_memory(streams) + stream.begin, stream.size()},
                     {in_global_memory(out) + first, size});
    block.check(thread_index() != 0 || (outcome.cause == Cause::none && outcome.size == size));
  }
};

}  // namespace zf
