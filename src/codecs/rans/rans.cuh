// Decodes the streams of spec.md. One block turns frequencies into a table, and a warp decodes a stream to
// slots. Looking up a slot's symbol is left to the caller, off the chain of steps that wait for each other.
//
// A table is a word for each slot, with its symbol's frequency in the low half and its place among that
// symbol's slots in the high half, and then a u16 for each slot: the symbol. Any table is safe to decode
// with.
#pragma once

#include "codecs/weights.cuh"

namespace zf {
namespace rans {

constexpr u32 word_bits = 16;
constexpr u32 least_state = 1 << word_bits;

// A whole warp calls this, with the stream's `size` words in shared memory that has room for a half word for
// each symbol after the states, and one more. Each lane returns whether its part was sound.
ZF_INLINE bool decode_slots(const u32* table, u32 precision, const u32* words, u32 size, u32 lanes, u32 count,
                            u16* slots) {
  const u32 lane = thread_index() % warp_size;
  const u32 lanes_below = low_mask(lane);
  const u32 slot_mask = low_mask(precision);
  const auto* refills = reinterpret_cast<const u16*>(words + lanes);
  u32 state = lane < lanes ? words[lane] : least_state;
  u32 taken = 0;
  const auto step = [&](u32 i, bool active) {
    const u32 slot = state & slot_mask;
    const u32 entry = load(table + slot);
    if (active) {
      slots[i] = slot;
      state = (entry & low_mask(16)) * (state >> precision) + (entry >> 16);
    }
    const bool low = active && state < least_state;
    const u32 takers = ballot(low);
    const u32 word = refills[taken + count_ones(takers & lanes_below)];
    if (low) state = state << word_bits | word;
    taken += count_ones(takers);
  };
  const u32 steps = count / lanes;
  ZF_UNROLL_BY(4)
  for (u32 k = 0; k < steps; ++k) step(k * lanes + lane, lane < lanes);
  step(steps * lanes + lane, steps * lanes + lane < count);
  return state == least_state && lanes + (taken + 1) / 2 == size;
}

}  // namespace rans

// Each thread fills adjacent slots, so a common symbol holds nobody up.
struct BuildRansTable {
  struct Shared {
    Weights::Shared weights;
    u32 first_slots[Weights::max_groups];
  };

  // False unless the frequencies fill the slots.
  ZF_INLINE static bool find_groups(Shared& shared, const Weights& weights, u32 slots) {
    for (u32 group = thread_index(); group < weights.groups(); group += block_threads) {
      u32 sum = 0;
      weights.for_each(group, [&](u32, u32 frequency) { sum += frequency; });
      shared.first_slots[group] = lesser(sum, slots + 1);
    }
    barrier();
    const u32 total = shared.weights.scan.over_tile(
        weights.groups(), 0, [&](u32 group) { return shared.first_slots[group]; },
        [&](u32 group, u32 first, u32) { shared.first_slots[group] = first; });
    barrier();
    return total == slots;
  }

  ZF_INLINE static u32 group_of(const Shared& shared, u32 groups, u32 slot) {
    u32 group = 0;
    for (u32 stride = Weights::max_groups / 2; stride > 0; stride /= 2) {
      if (group + stride < groups && shared.first_slots[group + stride] <= slot) group += stride;
    }
    return group;
  }

  ZF_INLINE static void make(Block& block, Tile, Shared& shared, u32* table, const u8* packed, u32 size,
                             u32 alphabet, u32 precision) {
    const u32 slots = 1U << precision;
    const Weights weights(block, shared.weights, packed, size, alphabet);
    if (!block.failed()) block.require(find_groups(shared, weights, slots));
    if (block.stop()) return;

    auto* symbols = reinterpret_cast<u16*>(table + slots);
    const u32 each = (slots + block_threads - 1) / block_threads;
    const u32 end = lesser((thread_index() + 1) * each, slots);
    for (u32 slot = thread_index() * each; slot < end;) {
      const u32 group = group_of(shared, weights.groups(), slot);
      u32 first = shared.first_slots[group];
      weights.for_each(group, [&](u32 symbol, u32 frequency) {
        ZF_NO_UNROLL
        for (; slot < lesser(first + frequency, end); ++slot) {
          store(table + slot, (frequency & low_mask(16)) | (slot - first) << 16);
          store(symbols + slot, static_cast<u16>(symbol));
        }
        first += frequency;
      });
    }
  }
};

}  // namespace zf
