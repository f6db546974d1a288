// A bit for each value of a tile, and the rank of any bit in one shared load. This is how one input gives
// many outputs with the work balanced over outputs: a value looks up its run or patch, however long the runs
// are.
#pragma once

#include "simt/scan.cuh"

namespace zf {

// Lives in shared memory. Clear, barrier, set, seal, then read.
class Marks {
 public:
  ZF_INLINE void clear() {
    for (u32 word = thread_index(); word < word_count; word += block_threads) words_[word].bits = 0;
  }

  ZF_INLINE void set(u32 index) { atomic_or(&words_[index / 32].bits, 1U << index % 32); }

  // Fails the block if any thread says that the marks are not `valid`.
  ZF_INLINE void seal(Block& block, bool valid) {
    block.require(!barrier_any(!valid));
    if (thread_index() < warp_size) {
      Word* pair = words_ + 2 * thread_index();
      const u32 first = count_ones(pair[0].bits);
      const u32 both = first + count_ones(pair[1].bits);
      pair[0].before = warp_inclusive_sum(both) - both;
      pair[1].before = pair[0].before + first;
    }
    barrier();
  }

  // In place of all those steps: marks each index below `count` for which `holds` is true.
  template <class Holds>
  ZF_INLINE void mark_where(Block& block, u32 count, const Holds& holds) {
    constexpr u32 batch = 4;
    static_assert(tile_size % (batch * block_threads) == 0);
    ZF_NO_UNROLL
    for (u32 first = thread_index(); first < tile_size; first += batch * block_threads) {
      bool marked[batch];
      ZF_UNROLL
      for (u32 k = 0; k < batch; ++k) marked[k] = holds(lesser(first + k * block_threads, count - 1));
      ZF_UNROLL
      for (u32 k = 0; k < batch; ++k) {
        const u32 index = first + k * block_threads;
        const u32 bits = ballot(marked[k] && index < count);
        if (index % warp_size == 0) words_[index / 32].bits = bits;
      }
    }
    seal(block, true);
  }

  ZF_INLINE u32 total() const { return latest(tile_size - 1) + 1; }
  ZF_INLINE bool test(u32 index) const { return (words_[index / 32].bits >> index % 32 & 1) != 0; }

  // The ordinal of the last mark at or before `index`.
  ZF_INLINE u32 latest(u32 index) const {
    const Word word = words_[index / 32];
    return word.before + count_ones(word.bits << (31 - index % 32)) - 1;
  }

 private:
  struct alignas(8) Word {
    u32 bits;
    u32 before;
  };
  static constexpr u32 word_count = tile_size / 32;
  static_assert(word_count == 2 * warp_size);

  Word words_[word_count];
};

// Marks where each run starts. Lives in shared memory.
struct Runs {
  Marks starts;
  BlockScan<u32> scan;

  // Calls visit(run, start) for each run. Fails the block unless the runs fill the tile and none is empty.
  template <class Lengths, class Visit>
  ZF_INLINE void find(Block& block, Tile tile, Tile runs, const Lengths& lengths, const Visit& visit) {
    starts.clear();
    bool valid = true;
    const u32 total = scan.over_tile(runs.count, 0, lengths, [&](u32 run, u32 begin, u32 end) {
      valid &= begin < end && end <= tile.count;
      starts.set(begin % tile_size);
      visit(run, begin);
    });
    starts.seal(block, valid && total == tile.count);
  }
};

}  // namespace zf
