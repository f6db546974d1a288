// A warp's output passes through a ring in shared memory, and goes on to the sink in aligned units.
//
// Positions count from the aligned address at or below the sink's first byte. Between calls, fewer than
// `flush_bytes` have yet to reach the sink. Every lane calls each function alike, but for `at`.
#pragma once

#include "codecs/chunk.cuh"
#include "simt/bytes.cuh"

namespace zf::lz {

class OutputRing {
 public:
  static constexpr u32 ring_bytes = 1024;
  static constexpr u32 flush_bytes = warp_size * unit_bytes;
  static_assert(ring_bytes >= 2 * flush_bytes);

  struct Shared {
    Unit units[ring_bytes / unit_bytes];
  };

  ZF_INLINE OutputRing(Shared& shared, u8* sink)
      : shared_(shared), begin_(misalignment(sink, unit_bytes)), end_(begin_), origin_(sink - begin_) {}

  ZF_INLINE u32 begin() const { return begin_; }
  ZF_INLINE u32 end() const { return end_; }
  // Of position 0 in the sink.
  ZF_INLINE const u8* origin() const { return origin_; }
  ZF_INLINE u8& at(u32 position) const { return reinterpret_cast<u8*>(shared_.units)[position % ring_bytes]; }

  // Takes in at most `flush_bytes` that were written at the end, before a barrier.
  ZF_INLINE void advance(u32 size) {
    end_ += size;
    if (end_ - flushed_ >= flush_bytes) {
      store_whole_units();
      flushed_ += flush_bytes;
      warp_barrier();
    }
  }

  ZF_INLINE void flush() {
    store_whole_units();
    flushed_ = end_ - end_ % unit_bytes;
    if (flushed_ != 0) store_bytes(flushed_, end_);
    warp_barrier();
  }

  // The bytes may lie in any memory, and in what has been flushed.
  ZF_INLINE void copy(const u8* bytes, u32 size) {
    append(
        size, [&](u32 offset) { return bytes[offset]; }, [&](u32 offset) { return unit_at(bytes + offset); });
  }

  ZF_INLINE void fill(u8 byte, u32 size) {
    const u32 word = byte * 0x01010101U;
    append(
        size, [&](u32) { return byte; },
        [&](u32) {
          return Unit{{word, word, word, word}};
        });
  }

 private:
  // How far `unit_at` may read to either side of its unit.
  static constexpr u32 margin = sizeof(u32);

  ZF_INLINE static Unit unit_at(const u8* bytes) {
    const u32 skew = misalignment(bytes, sizeof(u32));
    const auto* words = reinterpret_cast<const u32*>(bytes - skew);
    Unit unit;
    ZF_UNROLL
    for (u32 k = 0; k < 4; ++k) unit.words[k] = funnel_right(words[k], words[k + 1], 8 * skew);
    return unit;
  }

  ZF_INLINE Unit& unit_of(u32 position) const { return shared_.units[position % ring_bytes / unit_bytes]; }

  // Single bytes at both ends, at least `margin` of them, and aligned units between.
  template <class ByteAt, class UnitAt>
  ZF_INLINE void append(u32 size, const ByteAt& byte_at, const UnitAt& whole_unit_at) {
    const u32 head = margin + (0 - end_ - margin) % unit_bytes;
    ZF_NO_UNROLL
    for (u32 done = 0; done < size;) {
      const u32 left = size - done;
      u32 step = 0;
      if (done != 0 && left >= unit_bytes + margin) {
        step = lesser((left - margin) / unit_bytes * unit_bytes, flush_bytes);
        const u32 own = lane_index() * unit_bytes;
        if (own < step) unit_of(end_ + own) = whole_unit_at(done + own);
      } else {
        step = done == 0 ? lesser(head, left) : left;
        if (lane_index() < step) at(end_ + lane_index()) = byte_at(done + lane_index());
      }
      warp_barrier();
      advance(step);
      done += step;
    }
  }

  // The sink may hold only part of the first unit, so that goes by bytes.
  ZF_INLINE void store_whole_units() const {
    const u32 position = flushed_ + lane_index() * unit_bytes;
    if (position != 0 && position + unit_bytes <= end_)
      store(reinterpret_cast<Unit*>(origin_ + position), unit_of(position));
    if (flushed_ == 0) store_bytes(begin_, lesser(end_, unit_bytes));
  }

  ZF_INLINE void store_bytes(u32 from, u32 to) const {
    const u32 position = from + lane_index();
    if (position < to) store(origin_ + position, at(position));
  }

  Shared& shared_;
  u32 begin_;
  u32 end_;
  u32 flushed_ = 0;  // a multiple of `unit_bytes`
  u8* origin_;
};

}  // namespace zf::lz
