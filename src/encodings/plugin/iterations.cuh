// Runs the iterations of a user's loop side by side. What the loop carries is found first, one scan after
// another, since a scan's terms may use those before it.
#pragma once

#include "encodings/plugin/chunk.cuh"

namespace zf::plugin {

// Of this lane and those below it.
template <class Fold, class Word>
ZF_INLINE Word warp_fold(Word value) {
  ZF_UNROLL
  for (u32 distance = 1; distance < warp_size; distance *= 2) {
    const Word below = shuffle_up(value, distance);
    if (lane_index() >= distance) value = Fold::join(below, value);
  }
  return value;
}

// Lives in shared memory.
template <class Codec>
class Iterations {
 public:
  // Calls visit(iteration, state, true) for each, and visit(the last, any state, false) to fill a round.
  // Returns how many there are. `state` then holds what the last one carries on, in every thread.
  template <class Chunk, class Visit>
  ZF_INLINE u32 run(Chunk& chunk, u64* state, const Visit& visit) {
    const u64 wanted = Codec::start(chunk, 0, 0, state);
    chunk.failed |= wanted > Codec::most_iterations;
    const u32 count = wanted > Codec::most_iterations ? 0 : wanted;
    u32 turn = 0;
    ZF_NO_UNROLL
    for (u32 round = 0; round < count; round += round_size) {
      const u32 first = round + thread_index() * scan_values;
      u64 states[scan_values][Codec::state_size] = {};
      Codec::each_scan([&](auto scan, u32 slot) {
        carry<decltype(scan)>(chunk, first, count, slot, states, state[slot], turn++);
      });
      ZF_UNROLL
      for (u32 k = 0; k < scan_values; ++k) visit(lesser(first + k, count - 1), states[k], first + k < count);
    }
    return count;
  }

 private:
  // Fills in `slot` of this thread's states. A term is what its iteration makes of the identity.
  template <class Scan, class Chunk, class States>
  ZF_INLINE void carry(Chunk& chunk, u32 first, u32 count, u32 slot, States& states, u64& start, u32 turn) {
    using Word = typename Scan::Word;
    Word own = Scan::identity;
    ZF_UNROLL
    for (u32 k = 0; k < scan_values; ++k) {
      // Clamping the index, where a branch would do, keeps the loads of all terms in flight together.
      Chunk trial = chunk;
      states[k][slot] = Scan::identity;
      const Word term = Scan::term(trial, lesser(first + k, count - 1), 0, states[k]);
      states[k][slot] = own;
      own = Scan::join(own, first + k < count ? term : Scan::identity);
      chunk.failed |= first + k < count && trial.failed;
    }
    const Sums<Word> folded = fold<Scan>(own, turn);
    const Word before = Scan::join(start, folded.before);
    ZF_UNROLL
    for (u32 k = 0; k < scan_values; ++k) states[k][slot] = Scan::join(before, states[k][slot]);
    start = Scan::join(start, folded.total);
  }

  // Holds one barrier. Turns alternate between two sets of totals, so they need no second one.
  template <class Scan, class Word>
  ZF_INLINE Sums<Word> fold(Word value, u32 turn) {
    u64* totals = warp_totals_[turn % 2];
    const u32 warp = thread_index() / warp_size;
    const Word inclusive = warp_fold<Scan>(value);
    if (lane_index() == warp_size - 1) totals[warp] = inclusive;
    const Word below = shuffle_up(inclusive, 1);
    barrier();
    Sums<Word> folded{lane_index() == 0 ? Scan::identity : below, Scan::identity};
    ZF_UNROLL
    for (u32 other = 0; other < block_warps; ++other) {
      if (other < warp) folded.before = Scan::join(folded.before, totals[other]);
      folded.total = Scan::join(folded.total, totals[other]);
    }
    return folded;
  }

  u64 warp_totals_[2][block_warps];
};

}  // namespace zf::plugin
