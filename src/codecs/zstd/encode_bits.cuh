// Appends strings of bits to an output, one from each lane at a time. The first bit is a byte's lowest.
// Zstd reads most such streams from the end, so their callers give the last value first.
#pragma once

#include "codecs/lz/output.cuh"

namespace zf::zstd {

struct BitString {
  u64 value = 0;
  u32 count = 0;

  // `bits` must fit `width`.
  ZF_INLINE void add(u32 bits, u32 width) {
    value |= u64{bits} << count;
    count += width;
  }
};

class BitWriter {
  static constexpr u32 most_lane_bits = 72;
  static constexpr u32 stage_words = warp_size * most_lane_bits / 32 + 1;

 public:
  // Between calls, it holds only the bits of an unfinished byte.
  struct Shared {
    u32 stage[stage_words];
  };

  ZF_INLINE BitWriter(Shared& shared, lz::Output& output) : shared_(shared), output_(output) {
    restart(stage_words, 0);
  }

  // Each lane's two strings, in lane order. Together they have at most `most_lane_bits`.
  ZF_INLINE void append_each(BitString first, BitString second = {}) {
    const u32 through = held_ + warp_inclusive_sum(first.count + second.count);
    stage(through - second.count - first.count, first);
    stage(through - second.count, second);
    const u32 total = shuffle(through, warp_size - 1);
    warp_barrier();
    const u32 whole_bytes = total / 8;
    const u32 place = output_.reserve(whole_bytes);
    ZF_NO_UNROLL
    for (u32 k = lane_index(); k < whole_bytes; k += warp_size) output_.put_byte(place + k, staged_byte(k));
    held_ = total % 8;
    restart(total / 32 + 1, staged_byte(whole_bytes));
  }

  // Ends the stream with `last`, which is the same in every lane and has at most 56 bits, then zeros.
  ZF_INLINE void finish(BitString last = {}) {
    output_.append_number(staged_byte(0) | last.value << held_, (held_ + last.count + 7) / 8);
  }

  // For a stream that is read from its end, which a set bit marks.
  ZF_INLINE void finish_marked(BitString last = {}) {
    last.add(1, 1);
    finish(last);
  }

 private:
  ZF_INLINE u32 staged_byte(u32 index) const { return reinterpret_cast<const u8*>(shared_.stage)[index]; }

  ZF_INLINE void stage(u32 start, BitString bits) {
    const u32 low = static_cast<u32>(bits.value);
    const u32 high = static_cast<u32>(bits.value >> 32);
    const u32 words[3] = {funnel_left(0, low, start), funnel_left(low, high, start),
                          funnel_left(high, 0, start)};
    ZF_UNROLL
    for (u32 k = 0; k < 3; ++k) {
      if (words[k] != 0) atomic_or(&shared_.stage[start / 32 + k], words[k]);
    }
  }

  ZF_INLINE void restart(u32 used_words, u32 first_byte) {
    warp_barrier();
    ZF_NO_UNROLL
    for (u32 k = lane_index(); k < used_words; k += warp_size) shared_.stage[k] = k == 0 ? first_byte : 0;
    warp_barrier();
  }

  Shared& shared_;
  lz::Output& output_;
  u32 held_ = 0;
};

}  // namespace zf::zstd
