// Encodes the byte streams of spec.md, word for word as the CPU does. Every warp of a block has a stream of
// its own, and they share a table.
#pragma once

#include "codecs/rans/byte_model.cuh"

namespace zf::rans {

// A symbol's slots, and what it takes to divide by their number.
class alignas(8) ByteDivisor {
 public:
  ByteDivisor() = default;
  ZF_INLINE explicit ByteDivisor(ByteShare share) {
    const u32 shift = bit_width(share.frequency) - 1;
    // Long division in halves, since a GPU has no quick way to divide 64 bits.
    const u32 upper = low_mask(16 + shift);
    reciprocal_ =
        upper / share.frequency << 16 | (upper % share.frequency << 16 | low_mask(16)) / share.frequency;
    bits_ = (share.first - share.frequency * byte_slots) << first_bit | shift;
  }

  // Just under 2^(32 + shift) / frequency.
  ZF_INLINE u32 reciprocal() const { return reciprocal_; }
  // Only its low five bits count, as in a funnel shift.
  ZF_INLINE u32 shift() const { return bits_; }
  ZF_INLINE u32 minus_frequency() const { return static_cast<i32>(bits_) >> (first_bit + byte_precision); }

  // Divides a `value` below 2^30 by the frequency. The low bits of the result are the remainder's slot.
  ZF_INLINE u32 take_slot(u32& value) const {
    // The reciprocal's shortfall costs less than this, and a step of the value is worth more.
    constexpr u32 make_up = 1 << 30;
    const u32 quotient = funnel_right((u64{value} * reciprocal_ + make_up) >> 32, 0, shift());
    const u32 remainder = value + quotient * minus_frequency();
    value = quotient;
    return remainder + (bits_ >> first_bit);
  }

 private:
  static constexpr u32 first_bit = 7;

  u32 reciprocal_;
  u32 bits_;  // from the highest: minus the frequency, the first slot, the shift
};

// Lives in shared memory.
struct ByteDivisors {
  ByteDivisor of[byte_alphabet];
  BlockScan<u32> scan;

  // The block makes them from a model in which every symbol has a slot. A barrier must follow.
  ZF_INLINE void build(const u16* frequencies) {
    const ByteShares shares(scan, frequencies);
    ZF_UNROLL
    for (const ByteShare& share : shares.own) of[share.symbol] = ByteDivisor(share);
  }

  // One instruction picks the byte and scales it.
  ZF_INLINE ByteDivisor of_byte(u32 word, u32 byte) const {
    const u32 offset = dot_bytes(word, sizeof(ByteDivisor) << 8 * byte);
    return *reinterpret_cast<const ByteDivisor*>(reinterpret_cast<const u8*>(of) + offset);
  }
};

// A whole warp makes each call. It takes the last round first, and writes its words backward.
class ByteEncoder {
 public:
  ZF_INLINE ByteEncoder(const ByteDivisors& divisors, u32* words, u32 end)
      : divisors_(divisors), words_(words), begin_(4 * end) {}

  // Where the words so far begin.
  ZF_INLINE u32 begin() const { return begin_ / 4; }

  ZF_INLINE void prepend(Octet octet) {
    ZF_UNROLL
    for (u32 k = round_steps; k-- > 0;) {
      const u32 word = octet.words[k / 2];
      step(divisors_.of_byte(word, k % 2 * 2), divisors_.of_byte(word, k % 2 * 2 + 1));
    }
  }

  // One step, of this lane's two bytes.
  ZF_INLINE void prepend_step(u32 first, u32 second) { step(divisors_.of[first], divisors_.of[second]); }

  ZF_INLINE void prepend_states() {
    begin_ -= 4 * byte_state_words;
    words_[begin() + 2 * lane_index()] = low_;
    words_[begin() + 2 * lane_index() + 1] = high_;
  }

 private:
  ZF_INLINE void step(ByteDivisor first, ByteDivisor second) {
    const u32 frequency = first.minus_frequency() * second.minus_frequency();
    const bool full = high_ >= frequency;
    const u32 givers = ballot(full);
    begin_ -= 4 * count_ones(givers);
    if (full) word_at(words_, begin_ + 4 * count_ones(givers & lanes_below_)) = low_;
    low_ = full ? high_ : low_;
    high_ = full ? 0 : high_;

    // The state's top 32 bits give a quarter of a quotient that is at most 20 too small. What that leaves
    // fits a word, and taking the two slots out of it finds the rest of the quotient too.
    const u32 top = funnel_right(low_, high_, first.shift() + second.shift() + 2);
    const u32 quarter = multiply_high(top, multiply_high(first.reciprocal(), second.reciprocal()));
    u32 rest = low_ + quarter * (frequency * -4U);
    const u32 first_slot = first.take_slot(rest);
    const u32 second_slot = second.take_slot(rest);
    const u32 quotient = 4 * quarter + rest;
    low_ = pick_bytes(first_slot % byte_slots | second_slot * byte_slots, quotient, 0x4210);
    high_ = quotient >> (32 - pair_precision);
  }

  const ByteDivisors& divisors_;
  u32* words_;
  u32 begin_;  // in bytes
  u32 lanes_below_ = lanes_below();
  // The state.
  u32 low_ = 1 << pair_precision;
  u32 high_ = 0;
};

}  // namespace zf::rans
