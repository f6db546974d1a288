// A warp takes a stripe of 32 byte positions down a band of rows. Each lane holds the byte at its position,
// swaps it when a row's rest covers that position, and writes it to every row that is long enough. Only where
// a band begins must a warp look back for its bytes, so no warp waits for another.
#pragma once

#include "simt/scan.cuh"

namespace zf {

// Lives in shared memory. Rows past the end of the tile are empty.
class PrefixTile {
 public:
  // Fails the block unless the rows fill `range`, and each keeps no more than the one before it has.
  template <class Kept, class Rests>
  ZF_INLINE void place(Block& block, Tile tile, Range range, const Kept& kept, const Rests& rests,
                       u32 rests_total) {
    for (u32 row = thread_index(); row < tile_size; row += block_threads) {
      kept_[row] = row < tile.count ? kept(row) : 0;
      offsets_[row + 1] = range.end;
    }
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
    block.require(!barrier_any(!valid) && end == range.end && kept_[0] == 0);
  }

  // `byte_at` reads the bytes of all rests.
  template <class Rests, class ByteAt>
  ZF_INLINE void write(Tile tile, u8* out, const Rests& rests, const ByteAt& byte_at) const {
    const u32 warp = thread_index() / warp_size;
    for (u32 band = 0; band < tile.count; band += band_rows) {
      // Bands start on different warps, since short rows have only one stripe.
      u32 stripe = (warp + band / band_rows) % block_warps * warp_size;
      for (; reach(band, band_rows, stripe); stripe += block_threads) {
        u32 byte = look_back(band, stripe, rests, byte_at);
        ZF_NO_UNROLL
        for (u32 first = band; first < band + band_rows; first += warp_size) {
          if (reach(first, warp_size, stripe))
            write_rows(first, stripe + lane(), Range::of(rests(first)).begin, byte, out, byte_at);
        }
      }
    }
  }

  ZF_INLINE Range range_of(u32 row) const { return {offsets_[row], offsets_[row + 1]}; }

 private:
  static constexpr u32 band_rows = 128;
  static constexpr u32 batch_rows = 8;  // whose loads are in flight together

  ZF_INLINE static u32 lane() { return thread_index() % warp_size; }

  // Whether any of the rows is longer than `position`.
  ZF_INLINE bool reach(u32 first, u32 count, u32 position) const {
    bool longer = false;
    for (u32 done = 0; done < count; done += warp_size)
      longer |= range_of(first + done + lane()).size() > position;
    return ballot(longer) != 0;
  }

  // The lane's byte among those that row `band` keeps. It is in the rest of the last row that does not keep
  // it.
  template <class Rests, class ByteAt>
  ZF_INLINE u32 look_back(u32 band, u32 stripe, const Rests& rests, const ByteAt& byte_at) const {
    const u32 position = stripe + lane();
    u32 unknown = lesser(kept_[band], stripe + warp_size);  // positions below this
    u32 donor = band;
    for (u32 after = band; unknown > stripe; after -= warp_size) {
      const u32 own = kept_[after - 1 - lane()];
      for (u32 fewer = ballot(own < unknown); fewer != 0 && unknown > stripe; fewer = ballot(own < unknown)) {
        const u32 nearest = after - 1 - count_ones(~fewer & (fewer - 1));
        if (position < unknown) donor = nearest;
        unknown = kept_[nearest];
      }
    }
    return donor == band ? 0 : byte_at(Range::of(rests(donor)).begin + position - kept_[donor]);
  }

  // As many rows as a warp has lanes. Their rests lie end to end from `rest`.
  template <class ByteAt>
  ZF_INLINE void write_rows(u32 first, u32 position, u32 rest, u32& byte, u8* out,
                            const ByteAt& byte_at) const {
    ZF_NO_UNROLL
    for (u32 batch = first; batch < first + warp_size; batch += batch_rows) {
      u32 bytes[batch_rows];
      ZF_UNROLL
      for (u32 k = 0; k < batch_rows; ++k) {
        const u32 within = position - kept_[batch + k];
        const u32 added = range_of(batch + k).size() - kept_[batch + k];
        bytes[k] = within < added ? byte_at(rest + within) : 0;
        rest += added;
      }
      ZF_UNROLL
      for (u32 k = 0; k < batch_rows; ++k) {
        const Range row = range_of(batch + k);
        if (position >= kept_[batch + k]) byte = bytes[k];
        if (position < row.size()) store(out + row.begin + position, static_cast<u8>(byte));
      }
    }
  }

  alignas(unit_bytes) u32 kept_[tile_size];
  alignas(unit_bytes) u32 offsets_[tile_size + 1];
  BlockScan<u32> scan_;
};

// Writes the bytes, and yields each row's range.
template <class T>
struct Prefix {
  using Shared = PrefixTile;

  template <class Kept, class Rests>
  ZF_INLINE static auto make(Block& block, Tile tile, Shared& rows, u8* out, const u32* starts, u32 total,
                             const u8* bytes, u32 rests_total, Kept kept, Rests rests) {
    rows.place(block, tile, block.range(tile, starts, total), kept, rests, rests_total);
    // The rests of a damaged file need not lie end to end.
    const auto byte_at = [=](u32 index) -> u32 { return load(bytes + lesser(index, rests_total - 1)); };
    if (!block.failed()) rows.write(tile, out, rests, byte_at);
    return [&rows](u32 row) -> T { return rows.range_of(row).word(); };
  }
};

}  // namespace zf
