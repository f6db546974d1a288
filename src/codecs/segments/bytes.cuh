// A chunk is words, but lies at any address. These move its pieces and touch nothing outside it.
#pragma once

#include "simt/bytes.cuh"

namespace zf::segments {

// Words of a source that has four more bytes on either side, as every model and stream has.
class Words {
 public:
  ZF_INLINE explicit Words(const u8* first)
      : aligned_(reinterpret_cast<const u32*>(first - misalignment(first, 4))),
        shift_(8 * misalignment(first, 4)) {}

  ZF_INLINE Words from(u32 word) const {
    Words later = *this;
    later.aligned_ += word;
    return later;
  }

  ZF_INLINE u32 operator[](u32 word) const {
    return funnel_right(load(aligned_ + word), load(aligned_ + word + 1), shift_);
  }

  // The same in two steps, of which the first waits for nothing.
  ZF_INLINE u32 begin(u32 word) const { return load(aligned_ + word); }
  ZF_INLINE u32 finish(u32 word, u32 begun) const {
    return funnel_right(begun, shift_ == 0 ? 0 : load(aligned_ + word + 1), shift_);
  }

  ZF_INLINE void prefetch_word(u32 word) const { prefetch(aligned_ + word); }

 private:
  const u32* aligned_;
  u32 shift_;
};

ZF_INLINE void store_word(u8* bytes, u32 word, u32 value) {
  ZF_UNROLL
  for (u32 k = 0; k < 4; ++k) store(bytes + 4 * word + k, static_cast<u8>(value >> 8 * k));
}

}  // namespace zf::segments
