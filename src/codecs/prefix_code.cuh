// The best lengths for a prefix code with a limit, by package-merge in a whole warp.
//
// The *leaves* are the symbols that occur, lightest first. Each level merges them with the *packages* of the
// level below, and pairs the result into its own packages. A lane makes a *run* of adjacent pairs, whose
// start it finds with a binary search. The top level's lightest pairs are then unpacked, and a leaf's length
// is the number of levels that give it up.
#pragma once

#include "simt/simt.cuh"

namespace zf {

template <u32 Symbols>
class PrefixCode {
  static constexpr u32 most_length = 15;
  static constexpr u32 symbol_bits = 9;
  // Larger counts are scaled down, so that no package overflows.
  static constexpr u32 weight_bits = 19;
  static constexpr u32 rows = (Symbols + warp_size - 1) / warp_size;
  static_assert(Symbols <= 1 << symbol_bits);

 public:
  struct Shared {
    u32 leaves[Symbols];  // the weight, and below it the symbol
    u32 packages[rows * warp_size];
    u32 leaf_marks[most_length][rows][2];  // for each item of a run, the lanes in which it is a leaf
  };

  // Writes a length for each of `symbols` counts: 0 for a count of 0, 1 for a lone symbol, and otherwise
  // those of a complete code. `longest` is at most 15, and no more than 2^longest symbols occur. It begins
  // and ends with a warp barrier.
  ZF_INLINE static void lengths_for(Shared& shared, const u32* counts, u32 symbols, u32 longest,
                                    u8* lengths) {
    warp_barrier();
    const u32 leaves = gather_leaves(shared, counts, symbols);
    sort_leaves(shared, leaves);
    for (u32 symbol = lane_index(); symbol < symbols; symbol += warp_size)
      lengths[symbol] = counts[symbol] != 0 ? 1 : 0;
    warp_barrier();
    if (leaves <= 2) return;

    u32 packages = 0;
    ZF_NO_UNROLL
    for (u32 level = 0; level < longest; ++level) packages = pack_level(shared, level, leaves, packages);
    unpack(shared, longest, leaves, lengths);
    warp_barrier();
  }

 private:
  // The leaves and the packages in one order. Among equals, leaves lead. Any number may be taken past the
  // end.
  class Merge {
   public:
    struct Item {
      u32 weight;
      bool is_leaf;
    };

    ZF_INLINE Merge(const Shared& shared, u32 leaves, u32 packages, u32 first)
        : shared_(shared), leaves_(leaves), packages_(packages), leaf_(first - lesser(first, packages)) {
      ZF_NO_UNROLL
      for (u32 most = lesser(first, leaves); leaf_ < most;) {
        const u32 middle = (leaf_ + most) / 2;
        const bool leads = shared.leaves[middle] >> symbol_bits <= shared.packages[first - 1 - middle];
        leaf_ = leads ? middle + 1 : leaf_;
        most = leads ? most : middle;
      }
      package_ = first - leaf_;
    }

    ZF_INLINE Item take() {
      const u32 leaf_weight = leaf_ < leaves_ ? shared_.leaves[leaf_] >> symbol_bits : ~0U;
      const u32 package_weight = package_ < packages_ ? shared_.packages[package_] : ~0U;
      const bool is_leaf = leaf_weight <= package_weight;
      leaf_ += is_leaf ? 1 : 0;
      package_ += is_leaf ? 0 : 1;
      return {lesser(leaf_weight, package_weight), is_leaf};
    }

   private:
    const Shared& shared_;
    u32 leaves_;
    u32 packages_;
    u32 leaf_;
    u32 package_;
  };

  // A level has fewer pairs than there are leaves.
  ZF_INLINE static u32 run_of(u32 leaves) { return (leaves + warp_size - 2) / warp_size; }

  // Leaves them in `packages`, in the symbols' order and with ones after them. Returns their number.
  ZF_INLINE static u32 gather_leaves(Shared& shared, const u32* counts, u32 symbols) {
    u32 bits = 0;
    for (u32 symbol = lane_index(); symbol < symbols; symbol += warp_size) bits |= counts[symbol];
    ZF_UNROLL
    for (u32 row = 0; row < rows; ++row) shared.packages[row * warp_size + lane_index()] = ~0U;
    warp_barrier();
    const u32 shift = greater(bit_width(warp_or(bits)), weight_bits) - weight_bits;
    u32 leaves = 0;
    ZF_NO_UNROLL
    for (u32 first = 0; first < symbols; first += warp_size) {
      const u32 symbol = first + lane_index();
      const u32 count = symbol < symbols ? counts[symbol] : 0;
      const u32 present = ballot(count != 0);
      if (count != 0) {
        shared.packages[leaves + count_ones(present & lanes_below())] =
            greater(count >> shift, 1U) << symbol_bits | symbol;
      }
      leaves += count_ones(present);
    }
    warp_barrier();
    return leaves;
  }

  // A bitonic network. Returns this lane's of the warp's values in order.
  ZF_INLINE static u32 sorted_in_warp(u32 value) {
    ZF_UNROLL
    for (u32 half = 1; half < warp_size; half *= 2) {
      ZF_UNROLL
      for (u32 step = half; step != 0; step /= 2) {
        const u32 other = shuffle(value, lane_index() ^ (step == half ? 2 * half - 1 : step));
        value = (lane_index() & step) == 0 ? lesser(value, other) : greater(value, other);
      }
    }
    return value;
  }

  // How many of a sorted row are below `value`.
  ZF_INLINE static u32 count_below(const u32* row, u32 value) {
    u32 count = 0;
    ZF_UNROLL
    for (u32 step = warp_size / 2; step != 0; step /= 2) count += row[count + step - 1] < value ? step : 0;
    return count + (row[count] < value ? 1 : 0);
  }

  // No two are equal, so a leaf's place is the number of smaller ones.
  ZF_INLINE static void sort_leaves(Shared& shared, u32 leaves) {
    ZF_NO_UNROLL
    for (u32 first = 0; first < leaves; first += warp_size)
      shared.packages[first + lane_index()] = sorted_in_warp(shared.packages[first + lane_index()]);
    warp_barrier();
    ZF_NO_UNROLL
    for (u32 leaf = lane_index(); leaf < leaves; leaf += warp_size) {
      const u32 own = shared.packages[leaf];
      u32 place = 0;
      ZF_UNROLL
      for (u32 row = 0; row < rows; ++row) place += count_below(shared.packages + row * warp_size, own);
      shared.leaves[place] = own;
    }
  }

  // Replaces the packages with the next level's, and returns their number.
  ZF_INLINE static u32 pack_level(Shared& shared, u32 level, u32 leaves, u32 packages) {
    const u32 pairs = (leaves + packages) / 2;
    const u32 run = run_of(leaves);
    const u32 start = lesser(lane_index() * run, pairs);
    Merge merge(shared, leaves, packages, 2 * start);
    u32 weights[rows] = {};
    ZF_UNROLL
    for (u32 k = 0; k < rows; ++k) {
      if (k == run) break;
      const auto first = merge.take();
      const auto second = merge.take();
      weights[k] = first.weight + second.weight;
      const u32 firsts = ballot(first.is_leaf);
      const u32 seconds = ballot(second.is_leaf);
      if (lane_index() < 2) shared.leaf_marks[level][k][lane_index()] = lane_index() == 0 ? firsts : seconds;
    }
    warp_barrier();
    const u32 made = lesser(run, pairs - start);
    ZF_UNROLL
    for (u32 k = 0; k < rows; ++k) {
      if (k < made) shared.packages[start + k] = weights[k];
    }
    warp_barrier();
    return pairs;
  }

  ZF_INLINE static void unpack(const Shared& shared, u32 longest, u32 leaves, u8* lengths) {
    u32 own_lengths[rows] = {};
    const u32 run = run_of(leaves);
    const u32 k = lane_index() / 2;
    u32 pairs = leaves - 1;
    ZF_NO_UNROLL
    for (u32 level = longest; level-- > 0;) {
      u32 marks = 0;
      if (k < run)
        marks = shared.leaf_marks[level][k][lane_index() % 2] & low_mask((pairs + run - 1 - k) / run);
      const u32 given_up = warp_sum(count_ones(marks));
      ZF_UNROLL
      for (u32 row = 0; row < rows; ++row)
        own_lengths[row] += row * warp_size + lane_index() < given_up ? 1 : 0;
      pairs = 2 * pairs - given_up;
    }
    ZF_UNROLL
    for (u32 row = 0; row < rows; ++row) {
      const u32 leaf = row * warp_size + lane_index();
      if (leaf < leaves) lengths[shared.leaves[leaf] & low_mask(symbol_bits)] = own_lengths[row];
    }
  }
};

}  // namespace zf
