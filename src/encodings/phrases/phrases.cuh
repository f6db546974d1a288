// The scan that places the bytes of tokens also counts those that end a row, and each of them stores where.
// Rows have other tiles than codes, so a later kernel reads those ends.
#pragma once

#include "encodings/concatenate.cuh"

namespace zf {

// A source for a Joiner.
template <class Codes>
struct PhraseSource {
  static constexpr bool ends_rows = true;

  Codes codes;
  u32 first_ending;
  // What to add to a code for its entry, by whether it opens a row and whether it ends one.
  u32 to_ending;
  u32 to_opening;
  u32 to_whole_row;
  bool starts_with_row;
  u32* row_ends;  // from the tile's first
  u32 rows;

  ZF_INLINE bool opens(u32 i) const { return i == 0 ? starts_with_row : codes(i - 1) >= first_ending; }

  ZF_INLINE u32 entry_of(u32 code, bool opening) const {
    if (code >= first_ending) return code + (opening ? to_whole_row : to_ending);
    return code + (opening ? to_opening : 0);
  }

  ZF_INLINE u32 entry(u32 i) const { return entry_of(codes(i), opens(i)); }

  ZF_INLINE Picks pick(u32 first, u32 count) const {
    Picks picks;
    bool opening = opens(lesser(first, count - 1));
    ZF_UNROLL
    for (u32 k = 0; k < scan_values; ++k) {
      const u32 code = codes(lesser(first + k, count - 1));
      const bool inside = first + k < count;
      picks.entries[k] = inside ? entry_of(code, opening) : 0;
      opening = code >= first_ending;
      picks.endings |= (inside && opening ? 1U : 0U) << k;
    }
    return picks;
  }

  ZF_INLINE void end_row(u32 row, u32 position) const {
    if (row < rows) store(row_ends + row, position);
  }
};

template <u32 Words>
struct JoinPhrases {
  using Table = typename TableOf<Words>::Type;
  using Shared = Joiner<Table, round_size>;

  template <class Codes>
  ZF_INLINE static void make(Block& block, Tile tile, Shared& joiner, u8* out, const u32* starts, u32 total,
                             const u32* table, u32 entries, const u8* bytes, u32 size, u32* ends,
                             const u32* marks_before, u32 rows, u32 first_ending, u32 ending_section,
                             u32 opening_section, u32 whole_row_section, Codes codes) {
    const Range marks = block.range(tile, marks_before, 2 * rows);
    const Range own_rows{marks.begin / 2, marks.end / 2};
    const PhraseSource<Codes> source{codes,
                                     first_ending,
                                     ending_section - first_ending,
                                     opening_section,
                                     whole_row_section - first_ending,
                                     marks.begin % 2 == 0,
                                     ends + own_rows.begin,
                                     own_rows.size()};
    const u32 ended = joiner.join(block, tile, block.range(tile, starts, total), out,
                                  Table(table, entries, bytes, size), source);
    block.require(ended == own_rows.size() && source.opens(tile.count) == (marks.end % 2 == 0));
  }
};

// A damaged tile of codes leaves its ends unwritten.
template <class T>
struct RowsFromEnds {
  ZF_INLINE static auto make(Block& block, Tile tile, const u32* ends, u32 total) {
    return [=, &block](u32 i) -> T {
      const u32 row = tile.start + i;
      const Range range{row == 0 ? 0 : load(ends + row - 1), load(ends + row)};
      return block.check(range.begin <= range.end && range.end <= total) ? range.word() : 0;
    };
  }
};

}  // namespace zf
