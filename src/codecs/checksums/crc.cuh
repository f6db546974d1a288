// CRC-32, as in gzip, and CRC-32C, by a whole warp.
//
// A word is a polynomial whose highest bit is its constant term. Each of the 128 words of a row has a sum of
// its own, which is multiplied by a row's power of x before it takes the next. The sums meet only at the end.
#pragma once

#include "codecs/checksums/reading.cuh"

namespace zf {

template <u32 Polynomial>
class Crc {
 public:
  // Every lane gets the result. It begins and ends with a warp barrier.
  ZF_INLINE static u32 of(const u8* bytes, u32 size) {
    return of(bytes, size, [](Unit) {});
  }

  // Some lane also calls visit(unit) for each of the `AlignedParts`, which spares a second reading of them.
  template <class Visit>
  ZF_INLINE static u32 of(const u8* bytes, u32 size, const Visit& visit) {
    warp_barrier();
    const checksums::AlignedParts parts(bytes, size);
    u32 state = after_bytes(~0U, bytes, 0, parts.head_bytes);
    if (parts.unit_count != 0) state = after_units(state, parts.units, parts.unit_count, visit);
    state = after_bytes(state, bytes, parts.tail_start, size);
    warp_barrier();
    return ~state;
  }

  // The checksum of a whole is the join of a term for each part, which has `after` bytes behind it.
  ZF_INLINE static u32 term(u32 checksum, u32 after) {
    constexpr u32 one_byte = power_of_x(8);
    ZF_NO_UNROLL
    for (u32 factor = one_byte; after != 0; after /= 2, factor = product(factor, factor)) {
      if (after % 2 != 0) checksum = product(checksum, factor);
    }
    return checksum;
  }
  ZF_INLINE static u32 join(u32 a, u32 b) { return a ^ b; }

 private:
  static constexpr u32 times_x(u32 value) { return value >> 1 ^ ((value & 1) != 0 ? Polynomial : 0); }

  static constexpr u32 product(u32 value, u32 factor) {
    u32 sum = 0;
    ZF_UNROLL
    for (u32 bit = 32; bit-- > 0; factor = times_x(factor)) {
      if ((value >> bit & 1) != 0) sum ^= factor;
    }
    return sum;
  }

  // The exponent is a power of two.
  static constexpr u32 power_of_x(u32 exponent) {
    u32 power = 1U << 30;
    for (; exponent > 1; exponent /= 2) power = product(power, power);
    return power;
  }

  // The state after that many zeros.
  template <u32 Bytes>
  ZF_INLINE static u32 past(u32 state) {
    constexpr u32 factor = power_of_x(8 * Bytes);
    return product(state, factor);
  }

  // The same for all 32 bits of a state in each lane, from a table for each digit. A lane holds one entry of
  // each, and a shuffle needs neither a mask nor an address to look it up.
  template <u32 Bytes>
  class Past {
   public:
    ZF_INLINE Past() {
      // Or the tables would be made ahead of a caller's loop, and take its registers.
      const u32 lane = pinned(lane_index()) % warp_size;
      ZF_UNROLL
      for (u32 digit = 0; digit < digits; ++digit) own_[digit] = past<Bytes>(lane << digit_bits * digit);
    }

    ZF_INLINE u32 operator()(u32 state) const {
      u32 sum = 0;
      ZF_UNROLL
      for (u32 digit = 0; digit < digits; ++digit) sum ^= shuffle(own_[digit], state >> digit_bits * digit);
      return sum;
    }

   private:
    static constexpr u32 digit_bits = 5;
    static constexpr u32 digits = (32 + digit_bits - 1) / digit_bits;

    u32 own_[digits];
  };

  ZF_INLINE static u32 after_bytes(u32 state, const u8* bytes, u32 begin, u32 end) {
    ZF_NO_UNROLL
    for (u32 k = begin; k < end; ++k) {
      state ^= load_stored(bytes + k);
      state = state >> 8 ^ past<1>(state & 0xff);
    }
    return state;
  }

  // The last lane gets the state of all the lanes' units in turn.
  template <u32 Lanes = 1>
  ZF_INLINE static u32 joined(u32 state) {
    if constexpr (Lanes == warp_size)
      return state;
    else
      return joined<2 * Lanes>(state ^ Past<Lanes * unit_bytes>()(shuffle_up(state, Lanes)));
  }

  template <class Visit>
  ZF_INLINE static u32 after_units(u32 state, const Unit* units, u32 count, const Visit& visit) {
    // The first row is the short one, since zeros before the first unit change nothing.
    const u32 rows = (count + warp_size - 1) / warp_size;
    const u32 missing = rows * warp_size - count;
    Unit sums{};
    if (lane_index() >= missing) {
      sums = load_stored(units + (lane_index() - missing));
      visit(sums);
    }
    if (lane_index() == missing) sums.words[0] ^= state;
    // The compiler would move an early load back to where it is used, but leaves a prefetch alone.
    constexpr u32 ahead = 4 * warp_size;
    u32 next = warp_size + lane_index() - missing;
    const Past<checksums::row_bytes> past_row;
    ZF_NO_UNROLL
    for (u32 row = 1; row < rows; ++row, next += warp_size) {
      const Unit unit = load_stored(units + next);
      prefetch(units + lesser(next + ahead, count - 1));
      ZF_UNROLL
      for (u32 k = 0; k < 4; ++k) sums.words[k] = past_row(sums.words[k]) ^ unit.words[k];
      visit(unit);
    }

    const Past<4> past_word;
    u32 own = 0;
    ZF_UNROLL
    for (const u32 sum : sums.words) own = past_word(own ^ sum);
    return shuffle(joined(own), warp_size - 1);
  }
};

using Crc32 = Crc<0xedb88320>;
using Crc32c = Crc<0x82f63b78>;

}  // namespace zf
