// No row waits for the one before it. The last bytes that a row keeps come from the rest of its donor: the nearest
// earlier row that keeps fewer. The bytes before those come from the donor's donor, and so on. Work is shared out
// by output: each thread finds the rows under one unit, and follows their donors.
#pragma once

#include "simt/bytes.cuh"
#include "simt/scan.cuh"

namespace zf {

// Lives in shared memory.
class PrefixTile {
 public:
  // Fails the block unless the rows fill `range`, and each keeps no more than the one before it has.
  template <class Kept, class Rests>
  ZF_INLINE void place(Block& block, Tile tile, Range range, const Kept& kept, const Rests& rests, u32 rests_total) {
    for (u32 row = thread_index(); row < tile_size; row += block_threads) kept_[row] = row < tile.count ? kept(row) : 0;
    barrier();
    bool valid = true;
    const auto length = [&](u32 row) {
      const Range rest = Range::of(rests(row));
      valid &= rest.begin <= rest.end && rest.end <= rests_total && kept_[row] <= range.size();
      return kept_[row] + rest.size();
    };
    const u32 end = scan_.over_tile(tile.count, range.begin, length, [&](u32 row, u32 before, u32 after) {
      offsets_[row] = before;
      valid &= before <= after && (row + 1 == tile.count || kept_[row + 1] <= after - before);
    });
    if (thread_index() == 0) offsets_[tile.count] = end;
    for (u32 group = thread_index(); group < group_count; group += block_threads) {
      u32 least = ~0U;
      for (u32 k = 0; k < group_size; ++k) least = lesser(least, kept_[group * group_size + k]);
      least_kept_[group] = least;
    }
    block.require(!barrier_any(!valid) && end == range.end && kept_[0] == 0);
  }

  ZF_INLINE void find_donors(Tile tile) {
    for (u32 row = thread_index(); row < tile.count; row += block_threads) {
      const u32 own = kept_[row];
      u32 after = row;  // no row from here to `row` keeps fewer, and row 0 keeps none
      while (own > 0 && kept_[after - 1] >= own) {
        --after;
        while (after % group_size == 0 && least_kept_[after / group_size - 1] >= own) after -= group_size;
      }
      donors_[row] = after - 1;
    }
    barrier();
  }

  template <class Rests>
  ZF_INLINE void write(Tile tile, Range range, u8* out, const u8* bytes, const Rests& rests) {
    write_bytes(out + range.begin, range.size(), [&](u32, u32 offset, u32 from, u32 to) {
      // The unit fills from its end, since donors lead towards the start of a row.
      u32 end = range.begin + offset + (to - from);
      u32 row = row_at(tile, end - 1);
      u32 source = row;
      Unit unit{};
      while (from < to) {
        while (end == offsets_[row]) source = --row;
        const u32 within = end - offsets_[row];
        while (kept_[source] >= within) source = donors_[source];
        const u32 available = within - kept_[source];
        const u32 count = lesser(available, to - from);
        const Unit part = load_bytes(bytes + Range::of(rests(source)).begin + (available - count), to - count, to);
        ZF_UNROLL
        for (u32 k = 0; k < 4; ++k) unit.words[k] |= part.words[k];
        to -= count;
        end -= count;
      }
      return unit;
    });
  }

  ZF_INLINE Range range_of(u32 row) { return {offsets_[row], offsets_[row + 1]}; }

 private:
  // The search for a donor skips whole groups of rows.
  static constexpr u32 group_size = 32;
  static constexpr u32 group_count = tile_size / group_size;

  ZF_INLINE u32 row_at(Tile tile, u32 position) {
    u32 row = 0;
    ZF_UNROLL
    for (u32 step = tile_size / 2; step > 0; step /= 2) {
      if (row + step < tile.count && offsets_[row + step] <= position) row += step;
    }
    return row;
  }

  SharedArray<u32, tile_size + 1> offsets_;
  SharedArray<u32, tile_size> kept_;
  u32 least_kept_[group_count];
  u16 donors_[tile_size];
  BlockScan<u32> scan_;
};

// Writes the bytes, and yields each row's range.
template <class T>
struct Prefix {
  using Shared = PrefixTile;

  template <class Kept, class Rests>
  ZF_INLINE static auto make(Block& block, Tile tile, Shared& rows, u8* out, const u32* starts, u32 total,
                             const u8* bytes, u32 rests_total, Kept kept, Rests rests) {
    const Range range = block.range(tile, starts, total);
    rows.place(block, tile, range, kept, rests, rests_total);
    if (!block.failed()) {
      rows.find_donors(tile);
      rows.write(tile, range, out, bytes, rests);
    }
    return [&rows](u32 row) -> T { return rows.range_of(row).word(); };
  }
};

}  // namespace zf
