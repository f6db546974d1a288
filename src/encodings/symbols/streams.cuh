// What `huffman` and `rans` share: the block brings a tile's stream into shared memory, and one warp decodes
// it.
#pragma once

#include "simt/block.cuh"

namespace zf {

// Lives in shared memory. A decoder may read `Overrun` words past the end of a stream of at most `Size`.
template <u32 Size, u32 Overrun>
class StagedStream {
 public:
  // Returns where the stream will be after a barrier.
  ZF_INLINE const u32* fetch(Block& block, const Unit* streams, Range words) {
    block.require(words.size() <= Size);
    const u32 first = words.begin / unit_words;
    const u32 count = block.failed() ? 0 : (words.end + unit_words - 1) / unit_words - first;
    ZF_UNROLL_BY(2)
    for (u32 k = thread_index(); k < count; k += block_threads) units_[k] = load(streams + first + k);
    return reinterpret_cast<const u32*>(units_) + words.begin % unit_words;
  }

 private:
  static constexpr u32 unit_words = unit_bytes / 4;

  Unit units_[(Size + Overrun) / unit_words + 2];
};

// Runs decode(lanes) on one warp between two barriers, and fails the block if any lane returns false. Blocks
// pick different warps, which spreads the work over the processor's schedulers.
template <class Decode>
ZF_INLINE void decode_on_one_warp(Block& block, Tile tile, u32 lane_values, const Decode& decode) {
  barrier();
  const u32 warp = (tile.index * 0x9e3779b9 >> 24) % block_warps;
  const bool chosen = warp_index() == warp && tile.count != 0 && !block.failed();
  const bool sound = !chosen || decode((tile.count + lane_values - 1) / lane_values);
  block.require(!barrier_any(!sound));
}

}  // namespace zf
