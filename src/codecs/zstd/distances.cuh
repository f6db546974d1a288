// Turns the offset values of 32 sequences into distances at once.
//
// A sequence changes the three recent distances by a *move*: a byte for each of them that says where its new
// value comes from, which is one of the three before, or the sequence of some lane. Moves compose, so a
// prefix scan tells each lane where its own distance comes from, however long the chain of repeats.
#pragma once

#include "codecs/zstd/format.cuh"
#include "simt/simt.cuh"

namespace zf::zstd {

class RecentDistances {
 public:
  // As at the start of a frame.
  ZF_INLINE RecentDistances() : recent_(first_distances[lane_index() % recent_distances]) {}

  // An unused lane gives an offset value of 1, and says that it has literals. A distance of 0 is damage.
  ZF_INLINE u32 resolve(u32 offset_value, bool has_literals) {
    const u32 choice = offset_value - (has_literals ? 1 : 0);
    // This one means the latest distance less one, and counts as new.
    const bool is_decrement = offset_value == recent_distances && !has_literals;
    u32 move = choice >= recent_distances ? push_move | lane_index() << lane_shift : promote_move(choice);
    ZF_UNROLL
    for (u32 lanes = 1; lanes < warp_size; lanes *= 2) {
      const u32 earlier = shuffle_up(move, lanes);
      move = compose(lane_index() >= lanes ? earlier : still_move, move);
    }

    u32 fresh = offset_value - recent_distances;
    for (u32 waiting = ballot(is_decrement); waiting != 0; waiting &= waiting - 1) {
      // The push has made the latest distance the second.
      const u32 pushed_back = value_from(move >> 8, fresh);
      if (lane_index() == trailing_zeros(waiting)) fresh = pushed_back - 1;
    }
    const u32 distance = value_from(move, fresh);
    recent_ = value_from(shuffle(move, warp_size - 1) >> 8 * (lane_index() % 4), fresh);
    return distance;
  }

 private:
  // A move's byte is 0, 1 or 2, or else this flag with a lane above it.
  static constexpr u32 fresh_flag = 4;
  static constexpr u32 lane_shift = 3;
  static constexpr u32 each_byte = 0x010101;
  static constexpr u32 still_move = 0x020100;
  static constexpr u32 push_move = 0x010000 | fresh_flag;

  ZF_INLINE static u32 promote_move(u32 place) {
    return place == 0 ? still_move : place == 1 ? 0x020001 : 0x010002;
  }

  ZF_INLINE static u32 compose(u32 earlier, u32 later) {
    // A byte that names a lane picks itself, which is 4, 5 or 6, and any other picks from the earlier move.
    const u32 names_lane = later / fresh_flag & each_byte;
    const u32 picks = (later & 7 * each_byte) | (3 * names_lane & still_move);
    return pick_bytes(earlier, later, pick_bytes(picks | picks >> 4, 0, 0x4420));
  }

  // Heeds the low byte of `origin`.
  ZF_INLINE u32 value_from(u32 origin, u32 fresh) const {
    const u32 of_lane = shuffle(fresh, (origin >> lane_shift) % warp_size);
    const u32 of_before = shuffle(recent_, origin % fresh_flag);
    return (origin & fresh_flag) != 0 ? of_lane : of_before;
  }

  // The first three lanes hold one each.
  u32 recent_;
};

}  // namespace zf::zstd
