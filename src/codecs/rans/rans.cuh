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
template <class EntryOf>
ZF_INLINE bool decode_slots(const EntryOf& entry_of, u32 precision, const u32* words, u32 size, u32 lanes,
                            u32 count, u16* slots) {
  const u32 lane = lane_index();
  const u32 below = lanes_below();
  const u32 slot_mask = low_mask(precision);
  const auto* refill = reinterpret_cast<const u16*>(words + lanes);
  u32 state = lane < lanes ? words[lane] : least_state;
  // Idle lanes decode too, and harmlessly, so that a step has no branch.
  const auto step = [&](u32 i, bool active) {
    const u32 slot = state & slot_mask;
    const u32 entry = entry_of(slot);
    const u32 next = (entry & low_mask(16)) * (state >> precision) + (entry >> 16);
    const bool low = next < (active ? least_state : 0);
    const u32 takers = ballot(low);
    const u32 word = refill[count_ones(takers & below)];
    refill += count_ones(takers);
    if (active) slots[i] = slot;
    if (active) state = low ? next << word_bits | word : next;
  };
  const u32 steps = count / lanes;
  ZF_UNROLL_BY(4)
  for (u32 k = 0; k < steps; ++k) step(k * lanes + lane, lane < lanes);
  step(steps * lanes + lane, steps * lanes + lane < count);
  const u32 taken = refill - reinterpret_cast<const u16*>(words);
  return state == least_state && (taken + 1) / 2 == size;
}

}  // namespace rans

// Each warp fills adjacent slots, so a common symbol holds nobody up.
struct BuildRansTable {
  static constexpr u32 max_slices = max_alphabet / warp_size;

  struct Shared {
    Weights::Shared weights;
    u32 first_slots[max_slices];
  };

  // False unless the frequencies fill the slots.
  ZF_INLINE static bool find_slices(Shared& shared, const Weights& weights, u32 slots) {
    ZF_UNROLL_BY(4)
    for (u32 slice = warp_index(); slice < weights.slices(); slice += block_warps) {
      const u32 sum = warp_inclusive_sum(weights.in_slice(slice));
      if (lane_index() == warp_size - 1) shared.first_slots[slice] = lesser(sum, slots + 1);
    }
    barrier();
    const u32 total = shared.weights.scan.over_tile(
        weights.slices(), 0, [&](u32 slice) { return shared.first_slots[slice]; },
        [&](u32 slice, u32 first, u32) { shared.first_slots[slice] = first; });
    barrier();
    return total == slots;
  }

  ZF_INLINE static u32 slice_of(const Shared& shared, u32 slices, u32 slot) {
    u32 slice = 0;
    for (u32 left = slices; left > 1; left -= left / 2) {
      if (shared.first_slots[slice + left / 2] <= slot) slice += left / 2;
    }
    return slice;
  }

  ZF_INLINE static void make(Block& block, Tile, Shared& shared, u32* table, const u8* packed, u32 size,
                             u32 alphabet, u32 precision) {
    const u32 slots = 1U << precision;
    const Weights weights(block, shared.weights, packed, size, alphabet);
    if (!block.failed()) block.require(find_slices(shared, weights, slots));
    if (block.stop()) return;

    auto* symbols = reinterpret_cast<u16*>(table + slots);
    const u32 each = (slots + block_warps - 1) / block_warps;
    const u32 end = lesser((warp_index() + 1) * each, slots);
    for (u32 begin = warp_index() * each; begin < end;) {
      const u32 slice = slice_of(shared, weights.slices(), begin);
      const u32 frequency = weights.in_slice(slice);
      const u32 first = shared.first_slots[slice] + warp_inclusive_sum(frequency) - frequency;
      const u32 stop = lesser(shuffle(first + frequency, warp_size - 1), end);
      ZF_UNROLL_BY(4)
      for (; begin < stop; begin += warp_size) {
        const u32 slot = begin + lane_index();
        const u32 owner = last_lane_within(first, slot);
        const u32 entry = (shuffle(frequency, owner) & low_mask(16)) | (slot - shuffle(first, owner)) << 16;
        if (slot >= stop) continue;
        store(table + slot, entry);
        store(symbols + slot, static_cast<u16>(slice * warp_size + owner));
      }
      begin = stop;
    }
  }
};

}  // namespace zf
