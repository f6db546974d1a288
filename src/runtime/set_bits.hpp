// Filling a stretch of a cleared Arrow bitmap on the CPU.
#pragma once

#include <algorithm>
#include <atomic>

#include "base/numbers.hpp"

namespace zipflow::detail {

// Other threads fill the rows on either side, which may share a word.
template <class Holds>
void set_bits(u8* bitmap, u64 first, u64 count, const Holds& holds) {
  auto* words = reinterpret_cast<u32*>(bitmap);
  for (u64 done = 0; done < count;) {
    const u64 bit = first + done;
    const u32 own = std::min(32 - bit % 32, count - done);
    u32 word = 0;
    for (u32 i = 0; i < own; ++i) word |= u32{holds(done + i)} << i;
    if (own == 32) {
      words[bit / 32] = word;
    } else {
      std::atomic_ref(words[bit / 32]).fetch_or(word << bit % 32, std::memory_order_relaxed);
    }
    done += own;
  }
}

}  // namespace zipflow::detail
