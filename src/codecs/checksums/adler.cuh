// Adler-32, by a whole warp. Its second sum counts each byte once for every byte from there to the end, so
// the lanes may take the bytes in any order.
#pragma once

#include "codecs/checksums/reading.cuh"

namespace zf {

class Adler32 {
 public:
  // Every lane gets the result. The size is below 2^31. It begins with a warp barrier.
  ZF_INLINE static u32 of(const u8* bytes, u32 size) {
    warp_barrier();
    const checksums::AlignedParts parts(bytes, size);
    Totals own;
    if (const u32 byte = parts.odd_byte(); byte < size) own.add(load_stored(bytes + byte), size - byte);
    ZF_UNROLL_BY(4)
    for (u32 unit = lane_index(); unit < parts.unit_count; unit += warp_size)
      own.add(load_stored(parts.units + unit), size - parts.head_bytes - unit * unit_bytes);

    const u32 low = (1 + warp_sum(static_cast<u32>(own.plain % modulus))) % modulus;
    const u32 high = (size + warp_sum(static_cast<u32>(own.weighted % modulus))) % modulus;
    return high << 16 | low;
  }

  // The checksum of a whole is the join of a term for each part, which has `after` bytes behind it. Only the
  // last keeps the 1 that the first sum starts from.
  ZF_INLINE static u32 term(u32 checksum, u32 after) {
    if (after == 0) return checksum;
    const u32 low = ((checksum & 0xffff) + modulus - 1) % modulus;
    return ((checksum >> 16) + after % modulus * low) % modulus << 16 | low;
  }
  ZF_INLINE static u32 join(u32 a, u32 b) {
    return ((a >> 16) + (b >> 16)) % modulus << 16 | ((a & 0xffff) + (b & 0xffff)) % modulus;
  }

 private:
  static constexpr u32 modulus = 65521;

  // A lane's share of 2^31 bytes weighs at most about 255 * 2^56.
  struct Totals {
    u64 plain = 0;
    u64 weighted = 0;

    ZF_INLINE void add(u32 sum, u32 weight) {
      plain += sum;
      weighted += u64{sum} * weight;
    }

    // The weight is that of its first byte.
    ZF_INLINE void add(Unit unit, u32 weight) {
      constexpr u32 ones = 0x01010101;
      constexpr u32 places = 0x03020100;
      u32 sum = 0;
      u32 excess = 0;
      ZF_UNROLL
      for (u32 k = 0; k < 4; ++k) {
        sum += dot_bytes(unit.words[k], ones);
        excess += dot_bytes(unit.words[k], places + 4 * k * ones);
      }
      add(sum, weight);
      weighted -= excess;
    }
  };
};

}  // namespace zf
