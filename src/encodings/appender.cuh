// Packs bytes into whole words of shared memory. A word that several threads share is stored by the one that
// completes it, and the others add their bytes after a barrier.
#pragma once

#include "simt/simt.cuh"

namespace zf {

class Appender {
 public:
  ZF_INLINE Appender(u32* words, u32 position) : word_(words + position / 4), shift_(8 * (position % 4)) {}

  // `text` has `length` bytes, then zeros up to `Words` words.
  template <u32 Words>
  ZF_INLINE void append(const u32* text, u32 length) {
    const u32 end = shift_ + 8 * length;
    pending_ |= text[0] << shift_;
    ZF_UNROLL
    for (u32 k = 0; k < Words; ++k) {
      if (end < 32 * (k + 1)) continue;
      word_[k] = pending_;
      pending_ = funnel_left(text[k], k + 1 < Words ? text[k + 1] : 0, shift_);
    }
    word_ += end / 32;
    shift_ = end % 32;
  }

  ZF_INLINE void finish() {
    if (pending_ != 0) atomic_or(word_, pending_);
  }

 private:
  u32* word_;
  u32 shift_;
  u32 pending_ = 0;
};

}  // namespace zf
