// A field is a fraction, so any of its digits takes two multiplications and no division.
#pragma once

#include "codecs/bits.cuh"
#include "simt/block.cuh"

namespace zf {

template <class T>
struct Digits {
  static constexpr u32 exponent_bits = 4;
  static constexpr u32 line_words = 32;

  // `reciprocal` is the greatest number below 2^32 / digits.
  ZF_INLINE static auto make(Block& block, Tile tile, const u32* bits, u32 alphabet, u32 digits, u32 width,
                             u32 reciprocal) {
    // The estimate may be one short, which only leaves more digits to skip.
    const u32 first_field = multiply_high(tile.start, reciprocal);
    const u32 skipped = tile.start - first_field * digits;
    const u32* words = bits + u64{first_field} * width / 32;
    const u32 first_bit = first_field * width % 32;
    const u32 line = thread_index() * line_words;
    if (!block.failed() && line * 32 * digits < tile.count * width) prefetch(words + line);

    const u32 square = alphabet * alphabet;
    const u32 powers[exponent_bits] = {alphabet, square, square * square, square * square * square * square};
    const u32 short_reciprocal = (reciprocal >> 16) + 1;
    return [=](u32 i) -> T {
      const u32 field = (skipped + i) * short_reciprocal >> 16;
      const u32 digit = skipped + i - field * digits;
      u32 fraction = field_at<u32>(words, first_bit + field * width, 32) << (32 - width);
      ZF_UNROLL
      for (u32 k = 0; k < exponent_bits; ++k) {
        if ((digit >> k & 1) != 0) fraction *= powers[k];
      }
      return multiply_high(fraction, alphabet);
    };
  }
};

}  // namespace zf
