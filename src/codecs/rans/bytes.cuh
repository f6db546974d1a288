// Decodes the byte streams of spec.md. Every warp of a block has a stream of its own, and they share a table.
#pragma once

#include "codecs/rans/rans.cuh"
#include "simt/bytes.cuh"

namespace zf {
namespace rans {

constexpr u32 byte_precision = 12;
constexpr u32 byte_slots = 1 << byte_precision;

// Lives in shared memory.
struct ByteTable {
  struct Entry {
    u32 bits;  // from the highest: frequency, place, symbol

    ZF_INLINE u32 frequency() const { return bits >> (32 - byte_precision); }
    ZF_INLINE u32 share() const { return bits >> 8; }  // the frequency and the place
  };

  Entry entries[byte_slots];

  // The block copies what BuildRansTable wrote. A barrier must follow.
  ZF_INLINE void fill(const u32* table) {
    const auto* symbols = reinterpret_cast<const u16*>(table + byte_slots);
    ZF_UNROLL_BY(8)
    for (u32 slot = thread_index(); slot < byte_slots; slot += block_threads) {
      const u32 entry = load(table + slot);
      entries[slot] = {entry << (32 - byte_precision) | entry >> 16 << 8 | load(symbols + slot)};
    }
  }
};

// A warp's next refills. Lives in shared memory.
struct ByteWindow {
  static constexpr u32 size = 256;

  alignas(unit_bytes) u32 words[size];
};

// A whole warp makes each call. It may read 2 KiB past the end of the stream.
class ByteDecoder {
 public:
  ZF_INLINE ByteDecoder(const ByteTable& table, ByteWindow& window, const u32* stream)
      : table_(table), window_(window), origin_(stream + 2 * warp_size) {
    const u32* own = stream + 2 * lane_index();
    slots_ = load(own);
    rest_ = funnel_right(slots_, load(own + 1), pair_precision);
    slide();
  }

  // Each lane returns whether its part of the stream, which ends at `end`, was sound.
  ZF_INLINE bool decode(const u32* end, u32 count, u8* out) {
    u8* target = out + lane_index();
    ZF_NO_UNROLL
    for (u32 round = 0; round < count / round_bytes; ++round, target += round_bytes) {
      if (!make_room(end)) return false;
      ZF_UNROLL
      for (u32 k = 0; k < round_bytes; k += step_bytes) {
        const Pair pair = step();
        store_low_byte(target + k, pair.low);
        store_low_byte(target + k + warp_size, pair.high);
      }
    }
    if (!make_room(end)) return false;
    const u32 left = count % round_bytes;
    ZF_NO_UNROLL
    for (u32 k = 0; k < left; k += step_bytes) {
      const Pair pair = step();
      if (k + lane_index() < left) store_low_byte(target + k, pair.low);
      if (k + lane_index() + warp_size < left) store_low_byte(target + k + warp_size, pair.high);
    }
    return rest_ == 1 && (slots_ & low_mask(pair_precision)) == 0 && origin_ + taken_ == end;
  }

 private:
  static constexpr u32 pair_precision = 2 * byte_precision;
  static constexpr u32 step_bytes = 2 * warp_size;
  static constexpr u32 round_steps = 4;
  static constexpr u32 round_bytes = round_steps * step_bytes;

  struct Pair {
    u32 low;
    u32 high;
  };

  ZF_INLINE Pair step() {
    const ByteTable::Entry low = table_.entries[slots_ % byte_slots];
    const ByteTable::Entry high = table_.entries[slots_ / byte_slots % byte_slots];
    const u32 frequency = low.frequency() * high.frequency();
    // Each `share` is too large by its frequency times the slots, which one product takes back.
    const u32 place = low.frequency() * (high.share() - byte_slots) + low.share() - frequency * byte_slots;
    const u64 state = u64{frequency} * rest_ + place;
    slots_ = static_cast<u32>(state);
    rest_ = static_cast<u32>(state >> pair_precision);
    const bool empty = rest_ == 0;
    const u32 takers = ballot(empty);
    const u32 word = window_.words[taken_ + count_ones(takers & lanes_below_)];
    taken_ += count_ones(takers);
    rest_ = empty ? funnel_right(word, slots_, pair_precision) : rest_;
    slots_ = empty ? word : slots_;
    return {low.bits, high.bits};
  }

  // Moves the window up to the next refill.
  ZF_INLINE void slide() {
    origin_ += taken_;
    taken_ = misalignment(origin_, unit_bytes) / 4;
    origin_ -= taken_;
    const Unit* from = reinterpret_cast<const Unit*>(origin_) + lane_index();
    const Unit units[] = {load(from), load(from + warp_size)};
    prefetch(from + 2 * warp_size);
    warp_barrier();
    Unit* to = reinterpret_cast<Unit*>(window_.words) + lane_index();
    to[0] = units[0];
    to[warp_size] = units[1];
    warp_barrier();
  }

  // For the refills of a round. False if the stream has run out.
  ZF_INLINE bool make_room(const u32* end) {
    if (taken_ <= ByteWindow::size - round_steps * warp_size) return true;
    if (origin_ + taken_ > end) return false;
    slide();
    return true;
  }

  const ByteTable& table_;
  ByteWindow& window_;
  const u32* origin_;  // of the window, in the stream
  u32 taken_ = 0;      // from the window
  u32 lanes_below_ = lanes_below();
  // The state: its lowest bits, and all above its two slots.
  u32 slots_;
  u32 rest_;
};

}  // namespace rans
}  // namespace zf
