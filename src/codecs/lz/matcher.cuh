// Finds LZ77 matches with a warp: picks among a searcher's candidates, row by row, and gathers those that it
// takes into batches of one for each lane.
#pragma once

#include "codecs/lz/searcher.cuh"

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
  // No match covers the last `end_literals` bytes. None starts within `Text::tail_bytes` of the end.
  static constexpr u32 end_literals = 0;
  // An entry takes two bytes.
  static constexpr u32 table_bits = 12;
  static constexpr u32 hashed_bytes = 5;
  // A match may give way to one that starts up to so many bytes later.
  static constexpr u32 lookahead = 3;
  // For a format in which the last match's distance is free. `gain` sees it as a distance of 0.
  static constexpr bool tries_last_distance = false;

  // What a match saves, in bytes or bits. It is taken only if this is positive.
  ZF_INLINE static i32 gain(u32 size, u32 /*distance*/) { return static_cast<i32>(size); }
};

template <class Rules>
class Matcher {
 public:
  using Shared = Searcher<Rules>;

  // Covers the text from `begin` on. If that is not 0, the table is that of an earlier matcher for the same
  // bytes, and matches may reach before `begin`.
  ZF_INLINE Matcher(Shared& searcher, const Text& text, u32 begin)
      : searcher_(searcher),
        text_(text),
        starts_end_(greater(text.size() + 1, Text::tail_bytes) - Text::tail_bytes),
        row_(greater(begin, Text::head_bytes)),
        anchor_(begin) {
    if (begin == 0) searcher.clear();
  }

  // Leaves a table as if a matcher had covered just the last `history` of these bytes, which are more.
  ZF_INLINE static void recall(Shared& searcher, const Text& text, u32 history) {
    searcher.clear();
    const u32 end = text.size() + 1 - Text::tail_bytes;
    Candidate unused[window_rows];
    ZF_NO_UNROLL
    for (u32 window = text.size() - history; window < end; window += window_rows * warp_size)
      searcher.search(text, window, end, unused);
  }

  // Calls emit(own, count) for batches of 1 to 32 matches, in order. Lanes from `count` on have both sizes 0.
  // The very last match has only literals, perhaps none.
  template <class Emit>
  ZF_INLINE void run(const Emit& emit) {
    for (bool more = true; more;) {
      const u32 begin = covered();
      more = fill_batch();
      emit(own_match(begin), count_);
    }
  }

  // Where the batches so far end.
  ZF_INLINE u32 covered() const { return anchor_ - unlisted_; }
  // For bytes that are cheaper as literals than as short matches. The search then leaves gaps, as in noise.
  ZF_INLINE void take_only_long_matches() { least_size_ = Candidate::reach; }

 private:
  static_assert(Rules::most_match >= Candidate::reach &&
                Rules::end_literals + Candidate::reach <= Text::tail_bytes);
  static constexpr u32 most_in_row = (warp_size + Rules::least_match - 1) / Rules::least_match;
  // Where nothing matches, gaps open between windows: a byte for each `literals_per_skip`. They start again
  // from 0 at `skip_cycle`, since windows at a fixed stride would never see most periods.
  static constexpr u32 literals_per_skip = 16;
  static constexpr u32 skip_cycle = 2048;
  static constexpr u32 no_lane = warp_size;

  // Returns whether another batch follows.
  ZF_INLINE bool fill_batch() {
    count_ = 0;
    list_long_match();
    while (row_ < starts_end_ && count_ + most_in_row <= warp_size) {
      if (rows_left_ == 0) {
        searcher_.search(text_, row_, starts_end_, rows_);
        rows_left_ = window_rows;
      }
      if (pick()) next_row();
    }
    if (row_ < starts_end_ || count_ == warp_size) return true;
    anchor_ = text_.size();
    if (lane_index() == count_) own_ = {anchor_, 0, 0};
    ++count_;
    return false;
  }

  ZF_INLINE void next_row() {
    ZF_UNROLL
    for (u32 row = 1; row < window_rows; ++row) rows_[row - 1] = rows_[row];
    row_ += warp_size;
    --rows_left_;
    if (rows_left_ != 0 && anchor_ < row_ + rows_left_ * warp_size) return;
    rows_left_ = 0;
    row_ = greater(row_, anchor_);
    row_ += (row_ - anchor_) / literals_per_skip % skip_cycle;
  }

  // All lanes have the same distance, so two votes measure the whole row.
  ZF_INLINE Candidate repeated() const {
    const auto agrees = [&](u32 position) {
      const bool is_inside = position >= last_distance_ && position < text_.size() - Rules::end_literals;
      return ballot(is_inside && text_.byte_at(position) == text_.byte_at(position - last_distance_));
    };
    const u32 position = row_ + lane_index();
    const u32 agreed = funnel_right(agrees(position), agrees(position + warp_size), lane_index());
    const u32 size = trailing_zeros(~agreed | 1U << Candidate::reach);
    const bool is_match = last_distance_ != 0 && position < starts_end_ && size >= Rules::least_match;
    return Candidate::of(is_match ? size : 0, last_distance_);
  }

  ZF_INLINE i32 gain_of(Candidate own) const {
    const bool is_free = Rules::tries_last_distance && own.distance() == last_distance_;
    return own.size() < least_size_ ? 0 : Rules::gain(own.size(), is_free ? 0 : own.distance());
  }

  // A match gives way to a better one close behind it, by more the further that is.
  ZF_INLINE static bool is_worth_taking(i32 gain) {
    bool worth = gain > 0;
    ZF_UNROLL
    for (u32 ahead = 1; ahead <= Rules::lookahead; ++ahead)
      worth &= shuffle(gain, lesser(lane_index() + ahead, warp_size - 1)) < gain + static_cast<i32>(ahead);
    return worth;
  }

  ZF_INLINE static u32 first_among(u32 lanes, u32 from) {
    const u32 later = lanes & ~low_mask(from);
    return count_ones((later - 1) & ~later);
  }

  // Walks the row from left to right, with one shuffle for each match that it takes. It stops after one that
  // may be longer than a lane could tell. Returns whether the row is done.
  ZF_INLINE bool pick() {
    Candidate own = rows_[0];
    if constexpr (Rules::tries_last_distance) {
      const Candidate again = repeated();
      if (gain_of(again) > gain_of(own)) own = again;
    }
    const u32 open = ballot(is_worth_taking(gain_of(own)));
    const u32 next = own.size() == Candidate::reach ? no_lane : first_among(open, lane_index() + own.size());
    u32 lane = first_among(open, greater(anchor_, row_) - row_);
    if (lane == no_lane) return true;

    u32 source = no_lane;
    u32 last = 0;
    ZF_NO_UNROLL
    do {
      if (lane_index() == count_++) source = lane;
      last = lane;
      lane = shuffle(next, lane);
    } while (lane != no_lane);
    const Candidate taken{shuffle(own.bits, source % warp_size)};
    if (source != no_lane) own_ = {row_ + source, taken.size(), taken.distance()};

    const Candidate latest{shuffle(own.bits, last)};
    anchor_ = row_ + last + latest.size();
    last_distance_ = latest.distance();
    if (latest.size() != Candidate::reach) return true;
    extend_last_match();
    return anchor_ >= row_ + warp_size;
  }

  // A rest that is too short for a match of its own is left to the search.
  ZF_INLINE void extend_last_match() {
    const u32 start = anchor_ - Candidate::reach;
    unlisted_ = Candidate::reach +
                common_bytes(text_, anchor_, last_distance_, text_.size() - Rules::end_literals - anchor_);
    if (Rules::most_match != ~0U && unlisted_ % Rules::most_match < Candidate::reach)
      unlisted_ -= unlisted_ % Rules::most_match;
    anchor_ = start + unlisted_;
    --count_;
    list_long_match();
  }

  // In as many parts as the format needs, and as far as the batch has room.
  ZF_INLINE void list_long_match() {
    if (unlisted_ == 0) return;
    constexpr u32 part = Rules::most_match;
    const u32 parts = lesser((unlisted_ - 1) / part + 1, warp_size - count_);
    if (lane_index() >= count_) {
      const u32 before = (lane_index() - count_) * part;
      own_ = {covered() + before, lesser(unlisted_ - before, part), last_distance_};
    }
    count_ += parts;
    unlisted_ -= lesser(unlisted_, parts * part);
  }

  // The table often misses a match's first bytes, so it is extended backwards.
  ZF_INLINE Match own_match(u32 begin) const {
    const u32 previous_end = shuffle_up(own_.start + own_.size, 1);
    if (lane_index() >= count_) return {begin, 0, 0, 0};
    const u32 literal_start = lane_index() == 0 ? begin : previous_end;
    const u32 literal_size = own_.start - literal_start;
    u32 gained = 0;
    if (literal_size != 0 && own_.size != 0 && own_.start >= own_.distance + Text::word_bytes) {
      const u32 before = own_.start - Text::word_bytes;
      const u32 common = common_high_bytes(text_.at(before), text_.at(before - own_.distance));
      gained = lesser(lesser(common, literal_size), Rules::most_match - own_.size);
    }
    return {literal_start, literal_size - gained, own_.size + gained, own_.distance};
  }

  struct Taken {
    u32 start;
    u32 size;
    u32 distance;
  };

  Shared& searcher_;
  Text text_;
  u32 starts_end_;
  Candidate rows_[window_rows];
  u32 rows_left_ = 0;
  u32 row_;           // the position of the first of those
  u32 anchor_;        // where the last match ends
  u32 unlisted_ = 0;  // of that match, the bytes for which the batch had no room
  u32 last_distance_ = 0;
  u32 least_size_ = Rules::least_match;
  Taken own_{};
  u32 count_ = 0;
};

}  // namespace zf::lz
