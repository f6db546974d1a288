// A chunk is words, but lies at any address. These move its pieces and touch nothing outside it.
#pragma once

#include "codecs/checksums/reading.cuh"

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

// A whole warp calls this. The block may have stored the source.
ZF_INLINE void copy_in_warp(u8* to, const u8* from, u32 size) {
  constexpr u32 ahead = 4 * checksums::row_bytes;
  const checksums::AlignedParts parts(to, size);
  if (const u32 byte = parts.odd_byte(); byte < size) store(to + byte, load_stored(from + byte));
  ZF_NO_UNROLL
  for (u32 offset = parts.head_bytes + lane_index() * unit_bytes; offset < parts.tail_start;
       offset += checksums::row_bytes) {
    if (offset + ahead < size) prefetch(from + offset + ahead);
    store(reinterpret_cast<Unit*>(to + offset), checksums::unit_at(from, size, offset));
  }
}

}  // namespace zf::segments
