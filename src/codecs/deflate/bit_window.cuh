// The next kilobyte or so of a stream, in shared memory, where each lane can read from a bit of its own. A
// *position* counts bits from the window's start. Bits past the source's end read as zeros.
#pragma once

#include "codecs/chunk.cuh"
#include "simt/bytes.cuh"

namespace zf::deflate {

// The lower word comes first in the stream, as does the lowest bit of each.
struct Bits {
  u32 low;
  u32 high;
};

class BitWindow {
 public:
  // Odd, so that lanes which start this far apart read from different banks.
  static constexpr u32 words_each = 9;
  // Reads may start this far past the position that `fill` returns.
  static constexpr u32 reach = 32 * words_each * warp_size;
  static constexpr u32 word_count = words_each * warp_size + 3;

  struct Shared {
    u32 words[word_count];
  };

  ZF_INLINE BitWindow(Shared& shared, Source source, u32 offset)
      : shared_(shared), source_(source), offset_(offset) {}

  // Returns the position of the stream's next bit.
  ZF_INLINE u32 fill() {
    const u8* next = source_.bytes + offset_;
    skew_ = misalignment(next, 4);
    const u32 end = lesser(skew_ + (source_.size - offset_), 4 * word_count);
    const auto* aligned = reinterpret_cast<const u32*>(reinterpret_cast<u64>(next) - skew_);
    u32 loaded[words_each + 1];
    ZF_UNROLL
    for (u32 k = 0; k <= words_each; ++k) {
      const u32 word = k * warp_size + lane_index();
      loaded[k] = 4 * word >= skew_ && word < end / 4 ? load(aligned + word) : 0;
    }
    // The first and the last word may be partly outside the source, so eight lanes take a byte of them each.
    const u32 edge = (lane_index() < 4 ? 0 : end / 4 * 4) + lane_index() % 4;
    const bool has_edge = lane_index() < (end < 4 ? 4 : 8) && edge >= skew_ && edge < end;
    const u8 edge_byte = has_edge ? load(next + (edge - skew_)) : 0;
    warp_barrier();
    ZF_UNROLL
    for (u32 k = 0; k <= words_each; ++k) {
      const u32 word = k * warp_size + lane_index();
      if (word < word_count) shared_.words[word] = loaded[k];
    }
    warp_barrier();
    if (has_edge) reinterpret_cast<u8*>(shared_.words)[edge] = edge_byte;
    warp_barrier();
    end_ = 8 * end;
    return 8 * skew_ + bit_;
  }

  // Of the source, if that is within reach. Otherwise nothing that starts within reach gets so far.
  ZF_INLINE u32 end() const { return end_; }

  ZF_INLINE Bits bits_at(u32 position) const {
    const u32* words = shared_.words + position / 32;
    return {funnel_right(words[0], words[1], position), funnel_right(words[1], words[2], position)};
  }

  ZF_INLINE u32 field_at(u32 position, u32 width) const { return bits_at(position).low & low_mask(width); }

  // The stream goes on from `position`, which is not past the end. Positions mean nothing until the next
  // `fill`.
  ZF_INLINE void consume_to(u32 position) {
    offset_ += position / 8 - skew_;
    bit_ = position % 8;
  }

  // Moves to a whole byte, and then past `size` more or to the source's end. Returns those.
  ZF_INLINE Source consume_bytes(u32 size) {
    const u32 start = whole_offset();
    offset_ = start + lesser(size, source_.size - start);
    bit_ = 0;
    return {source_.bytes + start, offset_ - start};
  }

  // Of the first byte of which nothing is consumed.
  ZF_INLINE u32 whole_offset() const { return offset_ + (bit_ != 0 ? 1 : 0); }

 private:
  Shared& shared_;
  Source source_;
  u32 offset_;
  u32 bit_ = 0;
  u32 skew_ = 0;
  u32 end_ = 0;
};

}  // namespace zf::deflate
