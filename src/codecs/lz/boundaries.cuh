// Finds where the elements of a byte-aligned format start in a window, with the whole warp and in a time that
// hardly depends on the data.
//
// The window is a *segment* for each lane. A lane takes every byte of its segment for the start of an element
// and works out, from the last to the first, how far a walk from there goes to leave the segment. The true
// walk then takes one step a segment, and each lane retraces its own part of it.
#pragma once

#include "simt/scan.cuh"

namespace zf::lz {

// A 1 in each byte of a word.
constexpr u32 each_byte = 0x01010101;

// Lives in shared memory.
class Boundaries {
 public:
  // With an odd number of words, the lanes' segments start in different banks.
  static constexpr u32 segment_words = 7;
  static constexpr u32 segment_bytes = segment_words * sizeof(u32);
  static constexpr u32 window_bytes = warp_size * segment_bytes;
  static constexpr u32 least_step = 2;
  static constexpr u32 most_step = 256 - segment_bytes;

  struct Found {
    u32 count;
    u32 end;  // of the last, at or past the end of the window
  };

  // The first element starts at `entry`, in the first segment. Format::steps(word, following) gives in each
  // byte the size of an element that starts with that byte of `word`, where `following` has the bytes after
  // them. The window has one word more than `window_bytes`.
  template <class Format>
  ZF_INLINE Found find(const u32* window, u32 entry) {
    tabulate<Format>(window);
    warp_barrier();
    u32 own_entry = ~0U;
    u32 place = entry;
    ZF_NO_UNROLL
    do {
      own_entry = lesser(own_entry, place - lane_index() * segment_bytes);
      place += jumps()[place];
    } while (place < window_bytes);
    warp_barrier();
    return {list(retrace(own_entry)), place};
  }

  ZF_INLINE u32 start(u32 element) const { return halves_[element]; }
  ZF_INLINE u32 step_at(u32 place) const { return reinterpret_cast<const u8*>(steps_)[place]; }

 private:
  static_assert(least_step == sizeof(u16));

  ZF_INLINE u8* jumps() { return reinterpret_cast<u8*>(halves_); }

  // No element is one byte long, so two neighbours can look up the rest of their jumps at once.
  template <class Format>
  ZF_INLINE void tabulate(const u32* window) {
    const u32 first_word = lane_index() * segment_words;
    const u8* own_jumps = jumps() + lane_index() * segment_bytes;
    u32 words[segment_words + 1];
    ZF_UNROLL
    for (u32 index = 0; index <= segment_words; ++index) words[index] = window[first_word + index];
    ZF_UNROLL
    for (u32 done = 0; done < segment_words; ++done) {
      const u32 index = segment_words - 1 - done;
      const u32 steps = Format::steps(words[index], funnel_right(words[index], words[index + 1], 8));
      steps_[first_word + index] = steps;
      const auto jump_from = [&](u32 byte) {
        const u32 place = 4 * index + byte;
        const u32 step = pick_bytes(steps, 0, 0x4440 + byte);
        return step < segment_bytes - place ? step + (own_jumps + place)[step] : step;
      };
      u16* pairs = halves_ + 2 * first_word + 2 * index;
      pairs[1] = static_cast<u16>(jump_from(2) + 256 * jump_from(3));
      pairs[0] = static_cast<u16>(jump_from(0) + 256 * jump_from(1));
    }
  }

  // A bit for each element that starts in the lane's segment.
  ZF_INLINE u32 retrace(u32 entry) const {
    const u8* steps = reinterpret_cast<const u8*>(steps_) + lane_index() * segment_bytes;
    u32 starts = 0;
    ZF_NO_UNROLL
    for (u32 place = entry; place < segment_bytes; place += steps[place]) starts |= 1U << place;
    return starts;
  }

  ZF_INLINE u32 list(u32 starts) {
    const u32 through = warp_inclusive_sum(count_ones(starts));
    u16* slot = halves_ + through;
    ZF_NO_UNROLL
    while (starts != 0) {
      const u32 place = bit_width(starts) - 1;
      *--slot = static_cast<u16>(lane_index() * segment_bytes + place);
      starts ^= 1U << place;
    }
    warp_barrier();
    return shuffle(through, warp_size - 1);
  }

  // For each byte, the size of an element that starts there.
  u32 steps_[window_bytes / sizeof(u32)];
  // First the jump for each byte, then the start of each element.
  u16 halves_[window_bytes / sizeof(u16)];
};

}  // namespace zf::lz
