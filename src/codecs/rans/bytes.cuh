// Decodes the byte streams of spec.md. Every warp of a block has a stream of its own, and they share a table.
#pragma once

#include "codecs/rans/byte_model.cuh"
#include "simt/bytes.cuh"

namespace zf {
namespace rans {

// Lives in shared memory.
struct ByteTable {
  struct Entry {
    u32 bits;  // from the highest: frequency, place, symbol

    ZF_INLINE u32 frequency() const { return bits >> (32 - byte_precision); }
    ZF_INLINE u32 share() const { return bits >> 8; }  // the frequency and the place
  };

  // For `build`. Lives in shared memory.
  struct Scratch {
    struct alignas(8) Row {
      u32 starts;  // a bit for each of 32 slots, set where a symbol's first is
      u32 before;  // the number of such bits in earlier rows
    };

    Row rows[byte_slots / warp_size];
    u32 origins[byte_alphabet];  // for each symbol that has slots: its entry, were its slots to go back to 0
    BlockScan<u32> scan;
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

  // The block makes the table of a model, unless that is not sound. A barrier must follow.
  ZF_INLINE bool build(Scratch& scratch, const u16* frequencies) {
    Scratch::Row& own_row = scratch.rows[thread_index()];
    own_row.starts = 0;
    const ByteShares shares(scratch.scan, frequencies);
    if (!shares.sound) return false;
    u32 rank = shares.rank;
    ZF_UNROLL
    for (const ByteShare& share : shares.own) {
      if (share.frequency == 0) continue;
      atomic_or(&scratch.rows[share.first / warp_size].starts, 1U << share.first % warp_size);
      scratch.origins[rank++] = (share.frequency * byte_slots - share.first) << 8 | share.symbol;
    }
    barrier();
    own_row.before = scratch.scan.sum(count_ones(own_row.starts), 1).before;
    barrier();
    // A batch is read before any of it is written, or each load would wait for the store before it.
    constexpr u32 batch = 8;
    ZF_NO_UNROLL
    for (u32 first = thread_index(); first < byte_slots; first += batch * block_threads) {
      u32 origins[batch];
      ZF_UNROLL
      for (u32 k = 0; k < batch; ++k) {
        const Scratch::Row row = scratch.rows[first / warp_size + k * block_warps];
        origins[k] =
            scratch.origins[row.before + count_ones(row.starts << (warp_size - 1 - lane_index())) - 1];
      }
      ZF_UNROLL
      for (u32 k = 0; k < batch; ++k) {
        const u32 slot = first + k * block_threads;
        entries[slot] = {origins[k] + (slot << 8)};
      }
    }
    return true;
  }
};

// A warp's next refills. Lives in shared memory.
struct ByteWindow {
  static constexpr u32 size = 256;

  alignas(unit_bytes) u32 words[size];
};

// A whole warp makes each call. It reads the states, and otherwise only units that hold part of the stream.
class ByteDecoder {
 public:
  ZF_INLINE ByteDecoder(const ByteTable& table, ByteWindow& window, const u32* stream, u32 words)
      : table_(table),
        window_(window),
        origin_(stream + byte_state_words),
        left_(static_cast<i32>(words - byte_state_words)) {
    const u32* own = stream + 2 * lane_index();
    slots_ = load(own);
    rest_ = funnel_right(slots_, load(own + 1), pair_precision);
    slide();
  }

  // Writes the bytes in the stream's order.
  ZF_INLINE void decode(u32 count, u8* out) {
    u8* target = out + lane_index();
    ZF_NO_UNROLL
    for (u32 round = 0; round < count / round_bytes; ++round, target += round_bytes) {
      make_room();
      ZF_UNROLL
      for (u32 k = 0; k < round_bytes; k += step_bytes) {
        const Pair pair = step();
        store_low_byte(target + k, pair.low);
        store_low_byte(target + k + warp_size, pair.high);
      }
    }
    make_room();
    const u32 left = count % round_bytes;
    ZF_NO_UNROLL
    for (u32 k = 0; k < left; k += step_bytes) {
      const Pair pair = step();
      if (k + lane_index() < left) store_low_byte(target + k, pair.low);
      if (k + lane_index() + warp_size < left) store_low_byte(target + k + warp_size, pair.high);
    }
  }

  // This lane's share of the next round.
  ZF_INLINE Octet next_octet() {
    make_room();
    Octet octet;
    ZF_UNROLL
    for (u32& word : octet.words) {
      const Pair first = step();
      const Pair second = step();
      word = pick_bytes(pick_bytes(first.low, first.high, 0x40), pick_bytes(second.low, second.high, 0x40),
                        0x5410);
    }
    return octet;
  }

  // After the last byte: whether this lane's part of the stream was sound.
  ZF_INLINE bool ended() const {
    return rest_ == 1 && (slots_ & low_mask(pair_precision)) == 0 && static_cast<i32>(taken_) == left_;
  }

 private:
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
    const u32 skew = misalignment(origin_ + taken_, unit_bytes) / 4;
    const i32 moved = static_cast<i32>(taken_ - skew);
    origin_ += moved;
    left_ -= moved;
    taken_ = skew;
    const Unit* from = reinterpret_cast<const Unit*>(origin_) + lane_index();
    const auto has = [&](u32 unit) { return static_cast<i32>(4 * (lane_index() + unit)) < left_; };
    const Unit units[] = {has(0) ? load(from) : Unit{}, has(warp_size) ? load(from + warp_size) : Unit{}};
    if (has(2 * warp_size)) prefetch(from + 2 * warp_size);
    warp_barrier();
    Unit* to = reinterpret_cast<Unit*>(window_.words) + lane_index();
    to[0] = units[0];
    to[warp_size] = units[1];
    warp_barrier();
  }

  // For the refills of a round.
  ZF_INLINE void make_room() {
    if (taken_ > ByteWindow::size - round_steps * warp_size) slide();
  }

  const ByteTable& table_;
  ByteWindow& window_;
  const u32* origin_;  // of the window, in the stream
  i32 left_;           // words from there to its end; negative once a damaged stream has run out
  u32 taken_ = 0;      // from the window
  u32 lanes_below_ = lanes_below();
  // The state: its lowest bits, and all above its two slots.
  u32 slots_;
  u32 rest_;
};

}  // namespace rans
}  // namespace zf
