// Zstandard's bit streams are read from their last byte down, highest bit first. Here a *position* counts
// bits in that order from the first aligned word's boundary at or above the stream's end, so that whole words
// can be loaded. No byte outside the stream is touched: it reads as zero.
#pragma once

#include "simt/simt.cuh"

namespace zf::zstd {

constexpr u32 word_bits = 32;

// The first `count` bits of a word, for a count below 32.
ZF_INLINE u32 leading_bits(u32 word, u32 count) { return funnel_left(word, 0, count); }

class BackwardStream {
 public:
  // A stream's last byte holds the one bit that marks its start.
  ZF_INLINE static bool is_marked(const u8* bytes, u32 size) {
    return size != 0 && load(bytes + size - 1) != 0;
  }

  // It must be marked.
  ZF_INLINE BackwardStream(const u8* bytes, u32 size)
      : padding_(static_cast<u32>(0 - reinterpret_cast<u64>(bytes + size)) % 4),
        depth_(padding_ + size),
        top_(bytes + depth_) {}

  ZF_INLINE u32 begin() const { return 8 * padding_ + 9 - bit_width(u32{load(top_ - padding_ - 1)}); }
  ZF_INLINE u32 end() const { return 8 * depth_; }

  ZF_INLINE u32 word(u32 index) const {
    const u32 near = 4 * index;
    if (near >= padding_ && near + 4 <= depth_) return load(reinterpret_cast<const u32*>(top_ - near) - 1);
    u32 edge = 0;
    ZF_NO_UNROLL
    for (u32 depth = greater(near, padding_); depth < lesser(near + 4, depth_); ++depth)
      edge |= u32{load(top_ - depth - 1)} << 8 * (3 - depth % 4);
    return edge;
  }

 private:
  u32 padding_;
  u32 depth_;
  const u8* top_;
};

// Keeps the next part of a stream in shared memory, and the part after that on its way into registers.
class BitRing {
 public:
  static constexpr u32 ring_words = 4 * warp_size;
  // So many bits after the position last given to `advance` can be read.
  static constexpr u32 reach = (ring_words - warp_size - 2) * word_bits;

  // The first word is repeated at the end, so that any two adjacent ones have one address.
  struct Shared {
    u32 words[ring_words + 1];
  };

  ZF_INLINE BitRing(Shared& shared, BackwardStream stream)
      : shared_(shared), stream_(stream), coming_(stream.word(lane_index())) {}

  // By the whole warp. The position never falls.
  ZF_INLINE void advance(u32 position) {
    warp_barrier();
    ZF_NO_UNROLL
    while (loaded_ + warp_size <= position / word_bits + ring_words) {
      const u32 slot = loaded_ % ring_words + lane_index();
      shared_.words[slot] = coming_;
      if (slot == 0) shared_.words[ring_words] = coming_;
      loaded_ += warp_size;
      coming_ = stream_.word(loaded_ + lane_index());
    }
    warp_barrier();
  }

  // The 32 bits from there on, the first one highest.
  ZF_INLINE u32 at(u32 position) const {
    const u32* pair = shared_.words + position / word_bits % ring_words;
    return funnel_left(pair[1], pair[0], position);
  }

 private:
  Shared& shared_;
  BackwardStream stream_;
  u32 coming_;
  u32 loaded_ = 0;
};

}  // namespace zf::zstd
