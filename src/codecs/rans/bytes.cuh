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

  // A block of 128 threads makes the table of a model, unless that is not sound. A barrier must follow.
  template <class Frequencies>
  ZF_INLINE bool build(Scratch& scratch, Frequencies frequencies) {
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

// A warp's next refills, in a ring. Each half is enough for a round, and has a unit for each lane. Lives in
// shared memory.
struct ByteWindow {
  static constexpr u32 half_bytes = 4 * max_round_words;
  static_assert(half_bytes == warp_size * unit_bytes);

  alignas(unit_bytes) u32 words[2 * max_round_words];

  // Each takes an offset in the stream, in bytes.
  ZF_INLINE u32 word(u32 byte) { return word_at(words, byte % sizeof words); }
  ZF_INLINE u32* half(u32 byte) { return &word_at(words, byte % sizeof words); }
};

// How a decoder reads a stream of aligned words. It loads only units that hold part of the stream.
class AlignedStream {
 public:
  using Start = const u32*;

  ZF_INLINE explicit AlignedStream(Start start)
      : units_(reinterpret_cast<const Unit*>(start - lead_bytes(start) / 4)) {}

  // Those of the first unit that lie before the stream.
  ZF_INLINE static u32 lead_bytes(Start start) { return misalignment(start, unit_bytes); }
  ZF_INLINE static u64 own_state(Start start) {
    const u32* own = start + 2 * lane_index();
    return load(own) | u64{load(own + 1)} << 32;
  }

  // This lane's share of the half of a window that starts at a byte. Words from `end` on may hold anything.
  ZF_INLINE Unit fetch(u32 byte, u32 end) const {
    return load(units_ + lesser(byte / unit_bytes + lane_index(), (end - 1) / 4));
  }
  ZF_INLINE static void deliver(Unit fetched, u32 /*byte*/, u32 /*end*/, u32* half) {
    reinterpret_cast<Unit*>(half)[lane_index()] = fetched;
  }

 private:
  const Unit* units_;  // from the one in which the stream begins
};

// A whole warp makes each call. The stream has at least its states.
template <class Stream>
class ByteDecoderOf {
 public:
  ZF_INLINE ByteDecoderOf(const ByteTable& table, ByteWindow& window, typename Stream::Start start, u32 words)
      : table_(table),
        window_(window),
        stream_(start),
        taken_(Stream::lead_bytes(start) + 4 * byte_state_words),
        end_(Stream::lead_bytes(start) / 4 + words) {
    const u64 state = Stream::own_state(start);
    slots_ = static_cast<u32>(state);
    rest_ = funnel_right(slots_, static_cast<u32>(state >> 32), pair_precision);
    fetch();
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
    return rest_ == 1 && (slots_ & low_mask(pair_precision)) == 0 && taken_ / 4 == end_;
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
    if (empty) {
      const u32 word = window_.word(taken_ + 4 * count_ones(takers & lanes_below_));
      rest_ = funnel_right(word, slots_, pair_precision);
      slots_ = word;
    }
    taken_ += 4 * count_ones(takers);
    return {low.bits, high.bits};
  }

  ZF_INLINE void fetch() { coming_ = stream_.fetch(filled_, end_); }

  // For the refills of a round. As a loop this stays a branch: predicated, it would cost every round its
  // turns at shared memory.
  ZF_INLINE void make_room() {
    ZF_NO_UNROLL
    while (taken_ + ByteWindow::half_bytes > filled_) {
      warp_barrier();
      stream_.deliver(coming_, filled_, end_, window_.half(filled_));
      filled_ += ByteWindow::half_bytes;
      fetch();
      warp_barrier();
    }
  }

  const ByteTable& table_;
  ByteWindow& window_;
  Stream stream_;
  u32 filled_ = 0;  // bytes that have entered the window
  u32 taken_;       // bytes
  u32 end_;         // words
  Unit coming_;     // loaded long before the window needs it
  u32 lanes_below_ = lanes_below();
  // The state: its lowest bits, and all above its two slots.
  u32 slots_;
  u32 rest_;
};

using ByteDecoder = ByteDecoderOf<AlignedStream>;

}  // namespace rans
}  // namespace zf
