// The two forms that a table of strings takes on the GPU. In both, one load gives a string's length and,
// unless it is long, its text. A table comes from an earlier kernel, which leaves it unwritten if its own
// input is damaged.
#pragma once

#include "encodings/appender.cuh"
#include "ir/memory.cuh"

namespace zf {

constexpr u32 most_slot_words = 8;

template <u32 Words>
struct Piece {
  u32 length;
  u32 words[Words];
};

// For strings that fit `Words` words: the text, then zeros. The last byte is the length if it is below
// `length_codes`; otherwise it is text, and the string fills the slot.
//
// Scattered loads are most of a kernel's time. So a slot of two units has that byte swapped with the last of
// the first unit, and a short string needs only one load. First units also keep together, a cache line at a
// time.
template <u32 Words>
struct SlotTable {
  static constexpr bool all_short = true;
  static constexpr u32 piece_words = Words;
  static constexpr u32 window_words = Words;
  static constexpr u32 line_units = 8;
  static constexpr u32 length_shift = 24;
  static constexpr u32 length_codes = 32;

  const u32* slots;
  u32 entries;

  ZF_INLINE SlotTable(const u32* table, u32 count, const u8*, u32) : slots(table), entries(count) {}

  // Where word `k` of a slot is, in a table of `count`.
  ZF_INLINE static u64 place(u32 code, u32 k, u32 count) {
    if constexpr (Words <= 4) return u64{code} * (Words == 3 ? 4 : Words) + k;
    const u32 first = code - code % line_units;
    return 4 * (u64{first + code} + (k < 4 ? 0 : lesser(count - first, line_units))) + k % 4;
  }

  ZF_INLINE static void swap_last_bytes(u32* words) {
    if constexpr (Words > 4) {
      const u32 difference = (words[3] ^ words[Words - 1]) & ~low_mask(length_shift);
      words[3] ^= difference;
      words[Words - 1] ^= difference;
    }
  }

  ZF_INLINE Piece<Words> fetch(Block& block, u32 code) const {
    if (!block.check(code < entries)) code = 0;
    const u32* slot = slots + place(code, 0, entries);
    Piece<Words> piece;
    if constexpr (Words == 1) {
      piece.words[0] = load(slot);
    } else if constexpr (Words == 2) {
      const u64 both = load(reinterpret_cast<const u64*>(slot));
      piece = {0, {static_cast<u32>(both), static_cast<u32>(both >> 32)}};
    } else {
      Unit units[2] = {load(reinterpret_cast<const Unit*>(slot)), {}};
      if (Words > 4 && units[0].words[3] >> length_shift >= unit_bytes)
        units[1] = load(reinterpret_cast<const Unit*>(slots + place(code, 4, entries)));
      ZF_UNROLL
      for (u32 k = 0; k < Words; ++k) piece.words[k] = units[k / 4].words[k % 4];
      swap_last_bytes(piece.words);
    }
    const u32 last = piece.words[Words - 1] >> length_shift;
    piece.length = lesser(last, 4 * Words);
    if (last < length_codes) piece.words[Words - 1] &= low_mask(length_shift);
    return piece;
  }

  ZF_INLINE void append(const Piece<Words>& piece, Appender& appender) const {
    appender.append<Words>(piece.words, piece.length);
  }
};

template <u32 Words>
struct StoreSlots {
  using Table = SlotTable<Words>;

  template <class Ranges>
  ZF_INLINE static void make(Block& block, Tile tile, u32* out, const u8* bytes, u32 total, Ranges ranges) {
    for (u32 i = thread_index(); i < tile.count; i += block_threads) {
      Range range = Range::of(ranges(i));
      if (!block.check(range.begin <= range.end && range.end <= total && range.size() <= 4 * Words))
        range = {0, 0};
      const u32 head = lesser(range.size(), unit_bytes);
      const Unit text[] = {load_bytes(bytes + range.begin, 0, head),
                           load_bytes(bytes + range.begin + head, 0, range.size() - head)};
      u32 words[Words];
      ZF_UNROLL
      for (u32 k = 0; k < Words; ++k) words[k] = text[k / 4].words[k % 4];
      words[Words - 1] |= range.size() % (4 * Words) << Table::length_shift;
      Table::swap_last_bytes(words);
      ZF_UNROLL
      for (u32 k = 0; k < Words; ++k)
        store(out + Table::place(tile.start + i, k, tile.start + tile.count), words[k]);
    }
  }
};

// For strings of any length: Arrow views.
struct ViewTable {
  static constexpr bool all_short = false;
  static constexpr u32 piece_words = view_inline_bytes / 4;
  static constexpr u32 window_words = 4;

  const Unit* views;
  u32 entries;
  const u8* bytes;
  u32 size;

  ZF_INLINE ViewTable(const u32* table, u32 count, const u8* text, u32 total)
      : views(reinterpret_cast<const Unit*>(table)), entries(count), bytes(text), size(total) {}

  ZF_INLINE Piece<piece_words> fetch(Block& block, u32 code) const {
    const Unit view = load(views + (block.check(code < entries) ? code : 0));
    const bool sound = view.words[0] <= view_inline_bytes || u64{view.words[0]} + view.words[3] <= size;
    return {block.check(sound) ? view.words[0] : 0, {view.words[1], view.words[2], view.words[3]}};
  }

  // Of a string that `fetch` gave `length` for.
  ZF_INLINE const u8* text(u32 code, u32 length) const {
    const u32* view = views[code < entries ? code : 0].words;
    return length <= view_inline_bytes ? reinterpret_cast<const u8*>(view + 1) : bytes + load(view + 3);
  }

  ZF_INLINE void append(const Piece<piece_words>& piece, Appender& appender) const {
    const bool is_inline = piece.length <= view_inline_bytes;
    const u32 start[] = {piece.words[0], is_inline ? piece.words[1] : 0, is_inline ? piece.words[2] : 0};
    appender.append<piece_words>(start, is_inline ? piece.length : view_prefix_bytes);
    if (is_inline) return;
    ZF_NO_UNROLL
    for (u32 done = view_prefix_bytes; done < piece.length; done += unit_bytes) {
      const u32 count = lesser(piece.length - done, unit_bytes);
      appender.append<4>(load_bytes(bytes + piece.words[2] + done, 0, count).words, count);
    }
  }
};

// `Words` above `most_slot_words` stands for views.
template <u32 Words, bool = (Words <= most_slot_words)>
struct TableOf {
  using Type = SlotTable<Words>;
};
template <u32 Words>
struct TableOf<Words, false> {
  using Type = ViewTable;
};

}  // namespace zf
