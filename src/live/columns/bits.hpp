// Copying and counting stretches of bitmaps that start at any bit. No byte is read that holds none of their
// bits.
#pragma once

#include <span>

#include "base/numbers.hpp"
#include "base/thread_pool.hpp"

namespace zipflow::detail {

struct BitStretch {
  const u8* bitmap = nullptr;  // null stands for ones
  u64 first = 0;
  u64 length = 0;

  BitStretch within(u64 skipped, u64 most) const {
    return {bitmap, first + skipped, std::min(most, length - skipped)};
  }
};

// Writes after the `written` bits that `out` has, and clears the rest of the last byte, as an earlier call
// has. It can move a stretch to the start of its own bitmap.
void append_bits(BitStretch bits, u8* out, u64 written);

u64 count_zeros(std::span<const BitStretch> stretches, ThreadPool& pool);

}  // namespace zipflow::detail
