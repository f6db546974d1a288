// Where an encoder's warp writes. Bytes beyond the capacity are counted but dropped, so an encoder makes the
// same choices for any capacity, and learns at the end whether its output fitted.
#pragma once

#include "codecs/chunk.cuh"
#include "codecs/lz/text.cuh"
#include "simt/scan.cuh"

namespace zf::lz {

// Every lane calls these alike, unless they say otherwise.
class Output {
 public:
  ZF_INLINE explicit Output(Sink sink) : sink_(sink) {}

  ZF_INLINE u32 size() const { return size_; }
  ZF_INLINE bool fits() const { return size_ <= sink_.capacity; }
  ZF_INLINE Outcome outcome() const {
    return fits() ? Outcome{Cause::none, size_} : Outcome{Cause::too_small, 0};
  }

  // Returns where the room starts.
  ZF_INLINE u32 reserve(u32 count) {
    size_ += count;
    return size_ - count;
  }

  // Room for each lane's own count, in lane order.
  ZF_INLINE u32 reserve_each(u32 count) {
    const u32 through = warp_inclusive_sum(count);
    return reserve(shuffle(through, warp_size - 1)) + through - count;
  }

  ZF_INLINE void rewind(u32 size) {
    warp_barrier();  // other lanes will write the same bytes
    size_ = size;
  }

  // For one lane alone.
  ZF_INLINE void put_byte(u32 place, u32 byte) const {
    if (place < sink_.capacity) store(sink_.bytes + place, static_cast<u8>(byte));
  }

  // Its low `count` bytes, the lowest first.
  ZF_INLINE void put_number(u32 place, u64 number, u32 count) const {
    if (lane_index() < count) put_byte(place + lane_index(), static_cast<u32>(number >> 8 * lane_index()));
  }
  ZF_INLINE void append_number(u64 number, u32 count) { put_number(reserve(count), number, count); }

  ZF_INLINE void put_text(u32 place, const Text& text, u32 start, u32 count) const {
    constexpr u32 word_bytes = Text::word_bytes;
    if (!has_room(place, count)) return;
    u8* target = sink_.bytes + place;
    const u32 head = lesser(count, (word_bytes - misalignment(target, word_bytes)) % word_bytes);
    const u32 tail = count - (count - head) % word_bytes;
    ZF_NO_UNROLL
    for (u32 k = head + lane_index() * word_bytes; k < tail; k += warp_size * word_bytes)
      store(reinterpret_cast<u64*>(target + k), text.at(start + k));
    const u32 edge = lane_index() < head ? lane_index() : tail + lane_index() - head;
    if (edge < count) store(target + edge, text.byte_at(start + edge));
  }
  ZF_INLINE void append_text(const Text& text, u32 start, u32 count) {
    put_text(reserve(count), text, start, count);
  }

  // Each lane has its own piece. It copies a short one itself, and the warp copies each of the others.
  ZF_INLINE void put_each_text(u32 place, const Text& text, u32 start, u32 count) const {
    const bool is_short = count <= short_text;
    if (is_short && has_room(place, count)) put_short_text(sink_.bytes + place, text, start, count);
    for (u32 left = ballot(!is_short); left != 0; left &= left - 1) {
      const u32 lane = trailing_zeros(left);
      put_text(shuffle(place, lane), text, shuffle(start, lane), shuffle(count, lane));
    }
  }

 private:
  static constexpr u32 short_text = 32;

  ZF_INLINE bool has_room(u32 place, u32 count) const { return u64{place} + count <= sink_.capacity; }

  ZF_INLINE static void put_short_text(u8* target, const Text& text, u32 start, u32 count) {
    ZF_NO_UNROLL
    for (u32 done = 0; done < count; done += Text::word_bytes) {
      const u64 word = text.at(start + done);
      ZF_UNROLL
      for (u32 k = 0; k < Text::word_bytes; ++k) {
        if (done + k < count) store_low_byte(target + done + k, static_cast<u32>(word >> 8 * k));
      }
    }
  }

  Sink sink_;
  u32 size_ = 0;
};

}  // namespace zf::lz
