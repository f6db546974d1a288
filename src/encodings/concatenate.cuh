// Joins strings that codes pick from a table.
//
// Each round scans the lengths of its pieces and then takes one of two ways, by their sizes. Short pieces go
// a few to a thread, which appends them to a window in shared memory. Otherwise the work is shared out by
// output: each thread finds the pieces under one unit. Both ways end in whole, aligned stores. A kernel for a
// table of short strings has only the first way.
#pragma once

#include "encodings/string_tables.cuh"
#include "simt/scan.cuh"

namespace zf {

// The adjacent pieces that a thread takes in a round.
struct Picks {
  u32 entries[scan_values];
  u32 endings = 0;  // a bit for each that ends a row
};

// The simplest source for a Joiner: each code is an entry.
template <class Codes>
struct EntrySource {
  static constexpr bool ends_rows = false;

  Codes codes;

  ZF_INLINE u32 entry(u32 i) const { return codes(i); }

  // Those from `count` on may be any entry.
  ZF_INLINE Picks pick(u32 first, u32 count) const {
    Picks picks;
    ZF_UNROLL
    for (u32 k = 0; k < scan_values; ++k) picks.entries[k] = codes(lesser(first + k, count - 1));
    return picks;
  }
};

// Keeps the offsets of the last `Kept` pieces: a round's, or the whole tile's.
template <class Table, u32 Kept>
class Joiner {
  using Own = Piece<Table::piece_words>[scan_values];

 public:
  // Returns how many pieces end a row.
  template <class Source>
  ZF_INLINE u32 join(Block& block, Tile tile, Range range, u8* out, const Table& table,
                     const Source& source) {
    u32 position = range.begin;
    u32 rows = 0;
    ZF_NO_UNROLL
    for (u32 first = 0; first < tile.count && !block.failed(); first += round_size) {
      const u32 own = first + thread_index() * scan_values;
      const Picks picks = source.pick(own, tile.count);
      Own pieces;
      ZF_UNROLL
      for (u32 k = 0; k < scan_values; ++k) pieces[k] = table.fetch(block, picks.entries[k]);
      Weight weight = count_ones(picks.endings) * ending_piece;
      ZF_UNROLL
      for (u32 k = 0; k < scan_values; ++k) {
        // The words of such a piece fall past the end of the text, where nothing reads them.
        if (own + k >= tile.count) pieces[k].length = 0;
        weight += pieces[k].length;
        if constexpr (!all_short) weight += pieces[k].length > longest_for_thread ? long_piece : 0;
      }
      Sums<Weight> sums = scan_.sum(weight, first / round_size);
      const u32 row = rows + sums.before / ending_piece;
      if constexpr (Source::ends_rows) {
        rows += sums.total / ending_piece;
        sums = {sums.before % ending_piece, sums.total % ending_piece};
      }
      block.require(sums.total % long_piece <= range.end - position);
      if (block.failed()) break;

      const auto size = static_cast<u32>(sums.total);
      const auto before = static_cast<u32>(sums.before);
      const bool staged = all_short || sums.total <= window_bytes;
      if constexpr (Source::ends_rows) end_rows(source, picks, pieces, row, position + before);
      if (Kept == tile_size || !staged) keep_offsets(pieces, own % Kept, position + before);
      if (staged) {
        write_by_piece(pieces, table, before, out + position, size);
      } else if constexpr (!all_short) {
        write_by_unit(table, source, first, out, {position, position + size});
      }
      position += size;
    }
    block.require(position == range.end);
    return rows;
  }

  ZF_INLINE Range range_of(u32 piece) { return {offsets_[piece % Kept], offsets_[piece % Kept + 1]}; }

 private:
  static constexpr bool all_short = Table::all_short;
  static constexpr u32 window_bytes = 4 * Table::window_words * round_size;
  static constexpr u32 longest_for_thread = 256;
  // Long pieces and those that end a row are counted in the scan's high bits, which saves a vote and a scan.
  using Weight = typename WordOf<all_short ? 4 : 8>::Type;
  static constexpr u64 long_piece = u64{1} << 42;
  static constexpr Weight ending_piece = Weight{1} << (8 * sizeof(Weight) - 11);
  static_assert(round_size < 1 << 11);

  template <class Source>
  ZF_INLINE static void end_rows(const Source& source, const Picks& picks, const Own& pieces, u32 row,
                                 u32 position) {
    ZF_UNROLL
    for (u32 k = 0; k < scan_values; ++k) {
      position += pieces[k].length;
      if ((picks.endings >> k & 1) != 0) source.end_row(row++, position);
    }
  }

  ZF_INLINE void keep_offsets(const Own& pieces, u32 slot, u32 offset) {
    ZF_UNROLL
    for (u32 k = 0; k < scan_values; ++k) {
      offsets_[slot + k] = offset;
      offset += pieces[k].length;
    }
    if (thread_index() == block_threads - 1) offsets_[slot + scan_values] = offset;
  }

  ZF_INLINE void write_by_piece(const Own& pieces, const Table& table, u32 before, u8* out, u32 size) {
    u32* words = reinterpret_cast<u32*>(window_);
    const u32 skew = misalignment(out, unit_bytes);
    if (thread_index() == 0) words[(skew + size) / 4] = 0;  // no thread completes the last word
    Appender appender(words, skew + before);
    ZF_UNROLL
    for (u32 k = 0; k < scan_values; ++k) table.append(pieces[k], appender);
    barrier();
    appender.finish();
    barrier();
    write_bytes(out, size, [&](u32 unit, u32, u32, u32) { return window_[unit]; });
  }

  template <class Source>
  ZF_INLINE void write_by_unit(const Table& table, const Source& source, u32 first, u8* out, Range round) {
    barrier();
    write_bytes(out + round.begin, round.size(), [&](u32, u32 offset, u32 from, u32 to) {
      u32 position = round.begin + offset;
      u32 piece = first;
      for (u32 step = round_size / 2; step > 0; step /= 2) {
        if (range_of(piece + step).begin <= position) piece += step;
      }
      Unit unit{};
      for (; from < to; ++piece) {
        const Range range = range_of(piece);
        if (range.size() == 0) continue;
        const u8* text = table.text(source.entry(piece), range.size());
        const u32 count = lesser(to - from, range.end - position);
        const Unit part = load_bytes(text + (position - range.begin), from, from + count);
        ZF_UNROLL
        for (u32 k = 0; k < 4; ++k) unit.words[k] |= part.words[k];
        from += count;
        position += count;
      }
      return unit;
    });
  }

  Unit window_[window_bytes / unit_bytes + 1];
  SharedArray < u32, all_short&& Kept<tile_size ? 1 : Kept + 1> offsets_;
  BlockScan<Weight> scan_;
};

template <u32 Words>
struct Concatenate {
  using Table = typename TableOf<Words>::Type;
  using Shared = Joiner<Table, round_size>;

  template <u32 Kept, class Codes>
  ZF_INLINE static void make(Block& block, Tile tile, Joiner<Table, Kept>& joiner, u8* out, const u32* starts,
                             u32 total, const u32* table, u32 entries, const u8* bytes, u32 size,
                             Codes codes) {
    joiner.join(block, tile, block.range(tile, starts, total), out, Table(table, entries, bytes, size),
                EntrySource<Codes>{codes});
  }
};

// The same, and yields each piece's range.
template <class T, u32 Words>
struct ConcatenateRows {
  using Shared = Joiner<typename TableOf<Words>::Type, tile_size>;

  template <class... Arguments>
  ZF_INLINE static auto make(Block& block, Tile tile, Shared& joiner, Arguments... arguments) {
    Concatenate<Words>::make(block, tile, joiner, arguments...);
    return [&joiner](u32 i) -> T { return joiner.range_of(i).word(); };
  }
};

}  // namespace zf
