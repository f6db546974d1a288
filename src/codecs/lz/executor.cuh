// Writes the sequences of any LZ77 format, 32 at a time, with the work balanced over output bytes.
//
// A sequence's literals and its match are each a *piece*. The output is made in *rows*, a byte for each lane,
// and a lane finds its piece by counting the starts at or before its byte, which are marked a *stretch* at a
// time. Literals and far matches depend on nothing recent, so a *group* of rows loads them at once. Near
// matches are then read from the ring, row by row, and those that begin within their own row are followed
// from lane to lane. Long pieces go by units.
//
// One whole warp calls every function, with the same arguments unless they are a lane's own. Nothing that an
// argument points to is read after the call. After a failure the sink holds anything.
//
// Nothing is stored past `size()`, and a byte reaches the sink only after its source and those of all earlier
// bytes were read. So literals may wait in the sink, at or after the place that they go to.
#pragma once

#include "codecs/lz/output_ring.cuh"
#include "simt/scan.cuh"

namespace zf::lz {

// Its literals come first, and may lie in any memory. Either size may be 0, and in an unused lane both are.
struct Sequence {
  const u8* literals;
  u32 literal_size;
  u32 match_size;
  u32 distance;
};

// Literals or a match, for a format that does not pair them. Its size may be 0.
struct Piece {
  bool is_match;
  u32 size;
  u32 distance;
  const u8* literals;
};

class Executor {
 public:
  // It must be left alone from one call to the next, even after `finish`.
  struct Shared {
    OutputRing::Shared ring;
    // A bit for each byte of a stretch of output, set where a piece starts. A unit serves a group.
    Unit marks[warp_size / 4];
    // For each piece that is not empty, and then for the junk after them. A near match has `near_tag` above
    // its distance. Any other has what a byte's position must be added to for the address of its source.
    u64 sources[2 * warp_size + 1];
    u32 literal_words[warp_size];
  };

  ZF_INLINE Executor(Shared& shared, Sink sink)
      : shared_(shared),
        ring_(shared.ring, sink.bytes),
        limit_(ring_.begin() + sink.capacity),
        history_begin_(ring_.begin()) {}

  ZF_INLINE u32 size() const { return ring_.end() - ring_.begin(); }
  ZF_INLINE u32 room() const { return limit_ - ring_.end(); }

  // Gives `too_small`, or `damaged` for a distance of 0 or beyond the history: whichever comes first. Sizes
  // may be anything.
  ZF_INLINE Cause run(Sequence own) {
    return run_pieces({false, own.literal_size, 0, own.literals},
                      {true, own.match_size, own.distance, nullptr});
  }

  ZF_INLINE Cause run_pieces(Piece first, Piece second) {
    const u32 end = ring_.end() + warp_inclusive_sum(first.size + second.size);
    const Pair own{{first, end - second.size - first.size}, {second, end - second.size}};
    const u32 first_faults = faults_of(own.first);
    const u32 second_faults = faults_of(own.second);
    if (warp_any((first_faults | second_faults) != 0))
      return cause_of(first_faults != 0 ? first_faults : second_faults);
    write(own, shuffle(end, warp_size - 1));
    return Cause::none;
  }

  // A lane's literals are the low bytes of its word.
  ZF_INLINE Cause run_tokens(u32 literal_word, u32 literal_size, u32 match_size, u32 distance) {
    u32& word = shared_.literal_words[lane_index()];
    word = literal_word;
    return run({reinterpret_cast<const u8*>(&word), literal_size, match_size, distance});
  }

  ZF_INLINE Cause copy(const u8* bytes, u32 size) {
    if (size > room()) return Cause::too_small;
    warp_barrier();
    ring_.copy(bytes, size);
    return Cause::none;
  }

  ZF_INLINE Cause fill(u8 byte, u32 size) {
    if (size > room()) return Cause::too_small;
    ring_.fill(byte, size);
    return Cause::none;
  }

  // No later match may reach before here.
  ZF_INLINE void forget_history() { history_begin_ = ring_.end(); }

  // Afterwards all so far is in the sink, where this warp can read it with `load_stored`. More may follow.
  ZF_INLINE void finish() { ring_.flush(); }

 private:
  static constexpr u32 group_rows = 4;
  static constexpr u32 group_bytes = group_rows * warp_size;
  static constexpr u32 stretch_bytes = 8 * sizeof(Shared::marks);
  // The last group of a batch writes junk past its end, over the oldest bytes of the ring.
  static constexpr u32 most_near_distance = OutputRing::ring_bytes - group_bytes;
  static_assert(most_near_distance >= OutputRing::flush_bytes + group_bytes, "far matches read the sink");
  static constexpr u32 long_piece = 256;
  // No address has this high word.
  static constexpr u32 near_tag = 0x80000000;

  // Positions are the ring's.
  struct Placed : Piece {
    u32 begin;

    ZF_INLINE u32 end() const { return begin + size; }
  };

  struct Pair {
    Placed first;
    Placed second;
  };

  // What a lane knows of its byte in a row.
  struct Cell {
    u32 near_distance;  // or 0
    u32 byte;           // if it is not near
  };

  enum Fault : u32 { overflows = 1, lacks_source = 2 };

  // Sums may have wrapped, but not before the first piece that is at fault.
  ZF_INLINE u32 faults_of(Placed piece) const {
    const bool needs_source = piece.is_match && piece.size != 0;
    const bool is_out_of_reach = piece.distance - 1 >= piece.begin - history_begin_;
    return (piece.size > limit_ - piece.begin ? overflows : 0U) |
           (needs_source && is_out_of_reach ? lacks_source : 0U);
  }

  ZF_INLINE static Cause cause_of(u32 own_faults) {
    const u32 faults = shuffle(own_faults, trailing_zeros(ballot(own_faults != 0)));
    return (faults & lacks_source) != 0 ? Cause::damaged : Cause::too_small;
  }

  ZF_INLINE void write(const Pair& own, u32 end) {
    list_sources(own);
    const bool any_long = warp_any(greater(own.first.size, own.second.size) >= long_piece);
    u32 pieces_before = 0;
    ZF_NO_UNROLL
    while (true) {
      if (!any_long || !copy_long_piece(own)) {
        mark_stretch(own, end);
        write_stretch(lesser(end, ring_.end() + (any_long ? group_bytes : stretch_bytes)), pieces_before);
      }
      if (ring_.end() == end) return;
      pieces_before = count_started(own.first) + count_started(own.second);
    }
  }

  ZF_INLINE u32 count_started(Placed piece) const {
    return count_ones(ballot(piece.size != 0 && piece.begin < ring_.end()));
  }

  ZF_INLINE static u64 near_source(u32 distance) { return u64{near_tag} << 32 | distance; }

  ZF_INLINE u64 source_of(Placed piece) const {
    const u64 literal = reinterpret_cast<u64>(piece.literals) - piece.begin;
    const u64 near = near_source(piece.distance);
    const u64 far = reinterpret_cast<u64>(ring_.origin()) - piece.distance;
    const u64 match = piece.distance <= most_near_distance ? near : far;
    return piece.is_match ? match : literal;
  }

  // The junk after the last piece is a match that reaches into no row of its own.
  ZF_INLINE void list_sources(const Pair& own) const {
    const u64 first = source_of(own.first);
    const u64 second = source_of(own.second);
    u32 slot = count_ones(ballot(own.first.size != 0) & lanes_below()) +
               count_ones(ballot(own.second.size != 0) & lanes_below());
    if (own.first.size != 0) shared_.sources[slot] = first;
    slot += lesser(own.first.size, 1U);
    if (own.second.size != 0) shared_.sources[slot] = second;
    slot += lesser(own.second.size, 1U);
    if (lane_index() == warp_size - 1) shared_.sources[slot] = near_source(warp_size);
  }

  ZF_INLINE void mark_stretch(const Pair& own, u32 end) const {
    u32* words = reinterpret_cast<u32*>(shared_.marks);
    const auto mark = [&](Placed piece) {
      const u32 offset = piece.begin - ring_.end();
      if (piece.size != 0 && offset < stretch_bytes) atomic_or(words + offset / 32, 1U << offset % 32);
    };
    // The bit for `end`, if it lies in this lane's word.
    words[lane_index()] = low_mask(end - ring_.end() - 32 * lane_index()) + 1;
    warp_barrier();
    mark(own.first);
    mark(own.second);
    warp_barrier();
  }

  ZF_INLINE void write_stretch(u32 end, u32 pieces_before) {
    const u32 lanes_through = 2 * lanes_below() + 1;
    ZF_NO_UNROLL
    for (const Unit* group = shared_.marks; ring_.end() < end; ++group) {
      const Unit marks = *group;
      const u32 position = ring_.end() + lane_index();
      Cell cells[group_rows];
      ZF_UNROLL
      for (u32 row = 0; row < group_rows; ++row) {
        const u32 piece = pieces_before + count_ones(marks.words[row] & lanes_through) - 1;
        cells[row] = load_cell(shared_.sources[piece], position, row);
        pieces_before += count_ones(marks.words[row]);
      }
      // This keeps the compiler from waiting for one load before it starts another.
      warp_barrier();
      ZF_UNROLL
      for (u32 row = 0; row < group_rows; ++row) write_cell(cells[row], position + row * warp_size);
      ring_.advance(lesser(end - ring_.end(), group_bytes));
    }
  }

  ZF_INLINE static Cell load_cell(u64 source, u32 position, u32 row) {
    const bool is_near = source >> 32 == near_tag;
    Cell cell{is_near ? static_cast<u32>(source) : 0, 0};
    if (!is_near) cell.byte = *reinterpret_cast<const u8*>(source + position + u64{row} * warp_size);
    return cell;
  }

  ZF_INLINE void write_cell(Cell cell, u32 position) const {
    const bool is_in_earlier_row = cell.near_distance > lane_index();
    const bool is_in_row = cell.near_distance != 0 && !is_in_earlier_row;
    u32 value = cell.byte;
    if (is_in_earlier_row) value = ring_.at(position - cell.near_distance);
    if (warp_any(is_in_row))
      value = follow_links(is_in_row ? lane_index() - cell.near_distance - warp_size : value);
    ring_.at(position) = static_cast<u8>(value);
    warp_barrier();
  }

  // A lane has a byte, or a negative link to an earlier lane. Each round halves the chains, so there are at
  // most five.
  ZF_INLINE static u32 follow_links(u32 value) {
    const auto is_link = [&] { return static_cast<i32>(value) < 0; };
    ZF_NO_UNROLL
    do {
      const u32 linked = shuffle(value, value);
      if (is_link()) value = linked;
    } while (warp_any(is_link()));
    return value;
  }

  // Copies as much of the current piece as has its source complete, if that is much. A match repeats with the
  // period of its distance, so the more of it is written, the more can be copied at once.
  ZF_INLINE bool copy_long_piece(const Pair& own) {
    const u32 position = ring_.end();
    const u32 owner = trailing_zeros(ballot(position < own.second.end()));
    const Placed piece = position < own.first.end() ? own.first : own.second;
    const u32 done = position - shuffle(piece.begin, owner);
    u32 size = shuffle(piece.size, owner) - done;
    if (size < long_piece) return false;
    const u32 distance = shuffle(piece.is_match ? piece.distance : 0, owner);
    u64 source = shuffle(reinterpret_cast<u64>(piece.literals), owner) + done;
    if (distance != 0) {
      const u32 reach = (done / distance + 1) * distance;
      if (reach < long_piece) return false;
      size = lesser(size, reach);
      source = reinterpret_cast<u64>(ring_.origin()) + (position - reach);
      ring_.flush();
    }
    warp_barrier();
    ring_.copy(reinterpret_cast<const u8*>(source), size);
    return true;
  }

  Shared& shared_;
  OutputRing ring_;
  u32 limit_;
  u32 history_begin_;
};

}  // namespace zf::lz
