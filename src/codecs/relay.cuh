// Lets several blocks encode one chunk. Each takes the next *portion* of the input, encodes it into its own
// scratch, and then learns from a *board* in global memory how many bytes come before it.
//
// A block waits only for earlier portions, whose blocks are running and post their sizes before they wait. So
// any number of blocks finish, however they are scheduled, and write the same bytes.
//
// Such an encoder is a coder of chunk.cuh, but for
//
//   using Checksum = ...;   with `static u32 join(u32, u32)`, which takes its terms in any order
//   static Outcome run(Shared& shared, u8* scratch, Source source, Sink sink, Relay<Checksum>& relay);
#pragma once

#include "codecs/chunk.cuh"
#include "simt/bytes.cuh"

namespace zf {

// Of a block that met no fault and did not write the stream's end. The least size counts.
constexpr Outcome left_to_others{Cause::none, ~u64{0}};

// What some portions add to a stream.
struct Tally {
  u32 bytes;
  u32 checksum;
};

struct NoChecksum {
  ZF_INLINE static u32 join(u32, u32) { return 0; }
};

// A board starts as zeros. Its first word counts the portions taken, and then each has a *note*: its own
// tally, and later the *total* of it and all before it. A note is one word, so it needs no fence.
template <class Checksum>
class Board {
 public:
  ZF_INLINE explicit Board(u64* words) : words_(words) {}

  // For one thread.
  ZF_INLINE u32 take() const { return static_cast<u32>(atomic_add(in_global_memory(words_), u64{1})); }

  // For a warp. A portion has at least a byte. Returns the total before it.
  ZF_INLINE Tally post(u32 portion, Tally own) const {
    pin(portion, note_of(own));
    const Tally before = look_back(portion);
    pin(portion, total_mark + note_of(sum(before, own)));
    return before;
  }

  ZF_INLINE static Tally sum(Tally a, Tally b) {
    return {a.bytes + b.bytes, Checksum::join(a.checksum, b.checksum)};
  }

 private:
  // Above any one portion's note, and with room above it for any stream's.
  static constexpr u64 total_mark = u64{1} << 62;

  ZF_INLINE static u64 note_of(Tally tally) { return u64{tally.bytes} << 32 | tally.checksum; }
  ZF_INLINE static Tally tally_of(u64 note) {
    return {static_cast<u32>((note >= total_mark ? note - total_mark : note) >> 32), static_cast<u32>(note)};
  }

  ZF_INLINE void pin(u32 portion, u64 note) const {
    if (lane_index() == 0) atomic_raise(in_global_memory(words_ + 1 + portion), note);
  }

  // A lane reads each of the 32 notes before `end`. Those as far back as the nearest total count.
  ZF_INLINE Tally look_back(u32 end) const {
    Tally own{};
    ZF_NO_UNROLL
    for (bool has_total = false; !has_total;) {
      const u64 note = lane_index() < end ? load_fresh(words_ + (end - lane_index())) : total_mark;
      const u32 totals = ballot(note >= total_mark);
      const bool counts = (totals & lanes_below()) == 0;
      if (warp_any(counts && note == 0)) continue;
      if (counts) own = sum(own, tally_of(note));
      has_total = totals != 0;
      end -= warp_size;
    }
    ZF_UNROLL
    for (u32 step = 1; step < warp_size; step *= 2)
      own = sum(own, {shuffle(own.bytes, lane_index() ^ step), shuffle(own.checksum, lane_index() ^ step)});
    return own;
  }

  u64* words_;
};

// A block's part in it, in shared memory to spare the encoder's registers. Every thread calls `take` and
// `pass` in turn. Unless the block is alone, it must pass each portion that it takes.
template <class Checksum>
class Relay {
 public:
  // A block that has the chunk to itself has no board.
  ZF_INLINE void start(u64* board) {
    if (thread_index() != 0) return;
    board_ = board;
    portion_ = ~0U;
    total_ = {};
  }

  // Returns where its next portion begins, which is at or past the input's end when none is left.
  ZF_INLINE u32 take() {
    if (thread_index() == 0) portion_ = is_alone() ? portion_ + 1 : Board<Checksum>(board_).take();
    barrier();
    return portion_ * relay_portion_bytes;
  }

  // Returns how many bytes come before the portion.
  ZF_INLINE u32 pass(Tally own) {
    if (warp_index() == 0) {
      const Tally before = is_alone() ? total_ : Board<Checksum>(board_).post(portion_, own);
      warp_barrier();
      if (lane_index() == 0) total_ = Board<Checksum>::sum(before, own);
    }
    barrier();
    return total_.bytes - own.bytes;
  }

  // These two are known from the first `take` on.
  ZF_INLINE bool is_alone() const { return board_ == nullptr; }
  // Up to the end of the last portion that this block passed. If it is alone, the next one starts there.
  ZF_INLINE Tally total() const { return total_; }

 private:
  u64* board_;
  u32 portion_;
  Tally total_;
};

template <class Encoder>
ZF_INLINE void relay_chunk(const WaveParameters& wave) {
  ZF_SHARED typename Encoder::Shared shared;
  ZF_SHARED Relay<typename Encoder::Checksum> relay;
  const ChunkJob job = wave.jobs[block_column()];
  relay.start(own_seat(wave).board);
  report_outcome(wave, Encoder::run(shared, job.scratch, {job.input, job.input_size},
                                    {job.output, job.capacity}, relay));
}

}  // namespace zf
