// What the encoder and the decoder of byte streams (see spec.md) share.
#pragma once

#include "simt/bytes.cuh"
#include "simt/scan.cuh"

namespace zf::rans {

constexpr u32 byte_alphabet = 256;
constexpr u32 byte_precision = 12;
constexpr u32 byte_slots = 1 << byte_precision;
constexpr u32 pair_precision = 2 * byte_precision;
constexpr u32 byte_state_words = 2 * warp_size;

constexpr u32 step_bytes = 2 * warp_size;
constexpr u32 round_steps = 4;
constexpr u32 round_bytes = round_steps * step_bytes;
constexpr u32 max_round_words = round_steps * warp_size;

// The bytes that one lane has in a round, in the order of its steps.
struct alignas(8) Octet {
  u32 words[2];
};

ZF_INLINE Octet load_octet(const u8* address) {
  const u64 bytes = load(reinterpret_cast<const u64*>(address));
  return {{static_cast<u32>(bytes), static_cast<u32>(bytes >> 32)}};
}

ZF_INLINE void store_octet(u8* address, Octet octet) {
  store(reinterpret_cast<u64*>(address), octet.words[0] | u64{octet.words[1]} << 32);
}

struct ByteShare {
  u32 symbol;
  u32 frequency;
  u32 first;  // slot
};

// The frequencies of a thread's two symbols, the lower one's in the low half: from global memory, or at hand.
ZF_INLINE u32 own_frequencies(const u16* all) {
  return load(reinterpret_cast<const u32*>(all) + thread_index());
}
ZF_INLINE u32 own_frequencies(u32 both) { return both; }

// A model, dealt out to a block of 128 threads.
struct ByteShares {
  ByteShare own[2];
  u32 rank;    // how many lower symbols have slots
  bool sound;  // the same in every thread

  // Holds one barrier, and is the scan's round 0.
  template <class Frequencies>
  ZF_INLINE ByteShares(BlockScan<u32>& scan, Frequencies frequencies) {
    // One sum counts both slots and symbols. A frequency that is too large counts as more than all the slots.
    constexpr u32 one_symbol = 1 << 22;
    const auto weight = [](u32 frequency) {
      return frequency == 0 ? 0 : one_symbol + (frequency < byte_slots ? frequency : byte_slots + 1);
    };
    const u32 both = own_frequencies(frequencies);
    const u32 low = both & low_mask(16);
    const u32 high = both >> 16;
    const Sums<u32> sums = scan.sum(weight(low) + weight(high), 0);
    own[0] = {2 * thread_index(), low, sums.before % one_symbol};
    own[1] = {2 * thread_index() + 1, high, sums.before % one_symbol + low};
    rank = sums.before / one_symbol;
    sound = sums.total % one_symbol == byte_slots;
  }
};

}  // namespace zf::rans
