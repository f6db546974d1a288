// What the host and the kernels agree on about groups.
#pragma once

#include "simt/types.cuh"

namespace zf::scans {

// The counts go on rising after the room for them has run out.
struct GroupReport {
  u64 fault;
  u64 groups;
  u64 kept_bytes;
};

// A group's record has two words for each key, its state and its value, and then its counters. A text or a
// wide number is kept apart, and its word says where it ends and begins. So that this is never 0, nothing is
// kept at 0.
constexpr u32 key_words = 2;
constexpr u32 kept_alignment = 8;

// Of an integer: a word that is greater for a better one, and 0 for the worst there can be.
constexpr u64 rank_of(u64 value, bool wants_greatest) {
  return value ^ (wants_greatest ? u64{1} << 63 : ~u64{0} >> 1);
}

// A tile first adds to words of its own. This says how one of those then joins the group's counter.
struct LocalWord {
  enum Kind : u8 { unused, addend, windowed_addend, rank };

  u16 counter;
  Kind kind;
  u8 window;
};

// Of a sum of doubles, a tile holds only these many limbs, around those of its first addend.
constexpr u32 window_limbs = 8;
constexpr u32 most_windows = 100;

// Of one measure.
struct Site {
  u32 counter;
  u32 local_word;
  u32 window;
};

}  // namespace zf::scans
