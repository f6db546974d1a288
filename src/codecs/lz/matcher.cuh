// Finds LZ77 matches with a warp. It takes a *window* of 32 adjacent positions at a time: each lane looks its
// position up in a hash table and measures its own match, and a short serial walk then picks among them.
//
// The result depends only on the bytes, never on their address or on the order of lanes: where several lanes
// have one hash, the last alone writes the table. An entry holds a position modulo 65,536, and may be stale,
// so every candidate is compared with the input.
#pragma once

#include "codecs/lz/text.cuh"

namespace zf::lz {

struct Match {
  u32 literal_start;
  u32 literal_size;
  u32 match_size;
  u32 distance;
};

// A format's rules derive from these, and hide those that differ.
struct UsualRules {
  static constexpr u32 least_match = 4;
  static constexpr u32 most_match = ~0U;
  static constexpr u32 most_distance = 0xffff;
  // No match covers the last `end_literals` bytes, and each starts `end_margin` or more before the end.
  static constexpr u32 end_literals = 0;
  static constexpr u32 end_margin = 0;
  // An entry takes two bytes.
  static constexpr u32 table_bits = 12;
  static constexpr u32 hashed_bytes = 4;
  // For a format in which the last match's distance is free. `gain` sees it as a distance of 0.
  static constexpr bool tries_last_distance = false;

  // What a match saves, in bytes or bits. It is taken only if this is positive.
  ZF_INLINE static i32 gain(u32 size, u32 /*distance*/) { return static_cast<i32>(size); }
};

template <class Rules>
class Matcher {
 public:
  struct Shared {
    alignas(unit_bytes) u16 table[1U << Rules::table_bits];
  };

  // Calls emit(own, count) for batches of 1 to 32 matches that cover [begin, end) in order. Lanes from
  // `count` on have both sizes 0. The very last match has only literals, perhaps none. If `begin` is not 0,
  // the table is that of an earlier call for these `bytes`, and matches may reach before `begin`.
  template <class Emit>
  ZF_INLINE static void run(Shared& shared, const u8* bytes, u32 begin, u32 end, const Emit& emit) {
    run(shared, Text(bytes, end), begin, emit);
  }

  template <class Emit>
  ZF_INLINE static void run(Shared& shared, const Text& text, u32 begin, const Emit& emit) {
    Matcher matcher(shared, text, begin);
    if (begin == 0) matcher.clear_table();
    for (bool more = true; more;) {
      more = matcher.fill_batch();
      emit(matcher.own_, matcher.count_);
    }
  }

 private:
  static_assert(Rules::most_distance <= 0xffff && Rules::hashed_bytes <= Text::word_bytes);

  // A lane measures no further. A match of this size ends its window, and the whole warp measures the rest.
  static constexpr u32 lane_reach = warp_size;
  static_assert(Rules::most_match >= lane_reach);
  static constexpr u32 most_in_window = (warp_size + Rules::least_match - 1) / Rules::least_match;
  static constexpr u32 margin =
      greater(greater(Rules::end_margin, Rules::hashed_bytes), Rules::end_literals + Rules::least_match);
  // Where nothing matches, gaps open between windows: a byte for each `literals_per_skip`. They start again
  // from 0 at `skip_cycle`, since windows at a fixed stride would never see most periods.
  static constexpr u32 literals_per_skip = 64;
  static constexpr u32 skip_cycle = 512;
  static constexpr u32 lookahead = 3;
  static constexpr u32 prefetch_distance = 256;

  struct Candidate {
    u32 size;
    u32 distance;
    i32 gain;
  };

  ZF_INLINE Matcher(Shared& shared, const Text& text, u32 begin)
      : shared_(shared),
        text_(text),
        end_(text.size()),
        starts_end_(end_ < margin ? 0 : end_ - margin + 1),
        window_(begin),
        anchor_(begin) {}

  ZF_INLINE void clear_table() {
    warp_barrier();  // the table may lie in a union
    ZF_UNROLL_BY(4)
    for (u32 k = lane_index(); k < 1U << Rules::table_bits; k += warp_size) shared_.table[k] = 0;
  }

  // Returns whether another batch follows.
  ZF_INLINE bool fill_batch() {
    own_ = {anchor_, 0, 0, 0};
    count_ = 0;
    while (window_ < starts_end_ && count_ + most_in_window <= warp_size) {
      if (was_cut_) {
        resume_cut_match();
      } else {
        pick(search_window());
      }
    }
    extend_backwards();
    if (window_ < starts_end_ || count_ == warp_size) return true;
    append(end_, 0, 0);
    return false;
  }

  ZF_INLINE static u32 hash_of(u64 word) {
    constexpr u64 multiplier = 0x9e3779b97f4a7c15;
    const u64 key = word << 8 * (Text::word_bytes - Rules::hashed_bytes);
    return static_cast<u32>(key * multiplier >> (64 - Rules::table_bits));
  }

  // Enters the window into the table. Returns the distance to the last position with this lane's hash.
  ZF_INLINE u32 exchange(u32 position, u64 word) {
    const u32 hash = hash_of(word);
    const u32 alike = lanes_matching(hash) & low_mask(starts_end_ - window_);
    warp_barrier();
    const u32 entry = shared_.table[hash];
    warp_barrier();
    if (bit_width(alike) == lane_index() + 1) shared_.table[hash] = static_cast<u16>(position);
    const u32 earlier = alike & lanes_below();
    return earlier != 0 ? lane_index() + 1 - bit_width(earlier) : static_cast<u16>(position - entry);
  }

  ZF_INLINE Candidate measure(u32 position, u64 word, u32 distance) const {
    if (position >= starts_end_ || distance == 0 || distance > lesser(position, Rules::most_distance))
      return {};
    u32 size = common_low_bytes(word, text_.at(position - distance));
    ZF_NO_UNROLL
    for (u32 done = Text::word_bytes; size == done && done < lane_reach; done += Text::word_bytes)
      size += common_low_bytes(text_.at(position + done), text_.at(position + done - distance));
    size = lesser(size, end_ - Rules::end_literals - position);
    if (size < Rules::least_match) return {};
    return {size, distance,
            Rules::gain(size, Rules::tries_last_distance && distance == last_distance_ ? 0 : distance)};
  }

  ZF_INLINE Candidate search_window() {
    const u32 position = window_ + lane_index();
    prefetch(text_.address_of(lesser(position + prefetch_distance, end_ - 1)));
    const u64 word = text_.at(position);
    const Candidate found = measure(position, word, exchange(position, word));
    if constexpr (Rules::tries_last_distance) {
      const Candidate repeated = measure(position, word, last_distance_);
      if (repeated.gain > found.gain) return repeated;
    }
    return found;
  }

  // A match gives way to a better one close behind it, by more the further that is.
  ZF_INLINE static bool is_worth_taking(i32 gain) {
    bool worth = gain > 0;
    ZF_UNROLL
    for (u32 ahead = 1; ahead <= lookahead; ++ahead)
      worth &= shuffle(gain, lesser(lane_index() + ahead, warp_size - 1)) < gain + static_cast<i32>(ahead);
    return worth;
  }

  ZF_INLINE void pick(Candidate own) {
    const u32 packed = own.size << 16 | own.distance;
    for (u32 open = ballot(is_worth_taking(own.gain)); open != 0;) {
      const u32 lane = trailing_zeros(open);
      const u32 picked = shuffle(packed, lane);
      const u32 distance = picked & 0xffff;
      u32 size = picked >> 16;
      if (size == lane_reach) size = measure_together(window_ + lane, distance, size);
      append(window_ + lane, size, distance);
      open &= ~low_mask(lane + size);
    }
    const u32 next = greater(window_ + warp_size, anchor_);
    window_ = next + (next - anchor_) / literals_per_skip % skip_cycle;
  }

  // The first `known` bytes match.
  ZF_INLINE u32 measure_together(u32 start, u32 distance, u32 known) const {
    const u32 most = lesser(Rules::most_match, end_ - Rules::end_literals - start);
    return known + common_bytes(text_, start + known, distance, most - known);
  }

  // A run that is too long for one match keeps its distance, which the table would not give again.
  ZF_INLINE void resume_cut_match() {
    const u32 size = measure_together(window_, last_distance_, 0);
    if (size < lane_reach) {
      was_cut_ = false;
      return;
    }
    append(window_, size, last_distance_);
    window_ = anchor_;
  }

  ZF_INLINE void append(u32 start, u32 size, u32 distance) {
    if (lane_index() == count_) own_ = {anchor_, start - anchor_, size, distance};
    ++count_;
    anchor_ = start + size;
    last_distance_ = distance;
    was_cut_ = Rules::most_match != ~0U && size == Rules::most_match;
  }

  // The table often misses a match's first bytes.
  ZF_INLINE void extend_backwards() {
    const u32 start = own_.literal_start + own_.literal_size;
    if (own_.literal_size == 0 || start < own_.distance + Text::word_bytes) return;
    const u32 before = start - Text::word_bytes;
    const u32 common = common_high_bytes(text_.at(before), text_.at(before - own_.distance));
    const u32 gained = lesser(lesser(common, own_.literal_size), Rules::most_match - own_.match_size);
    own_.literal_size -= gained;
    own_.match_size += gained;
  }

  Shared& shared_;
  Text text_;
  u32 end_;
  u32 starts_end_;
  u32 window_;
  u32 anchor_;  // where the next match's literals start
  u32 last_distance_ = 0;
  bool was_cut_ = false;
  Match own_{};
  u32 count_ = 0;
};

}  // namespace zf::lz
