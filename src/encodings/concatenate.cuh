// Joins strings that codes pick from a table of Arrow views; one load gives a short string and its length.
//
// Each round scans the lengths of its pieces and then takes one of two ways, by their sizes. Short pieces go
// a few to a thread, which appends them to a window in shared memory. Otherwise the work is shared out by
// output: each thread finds the pieces under one unit. Both ways end in whole, aligned stores.
//
// `Words` is how many words the table's longest string takes, or `any_words`. Up to three are all inline in
// their views, and a kernel for those has only the first way.
#pragma once

#include "encodings/appender.cuh"
#include "ir/memory.cuh"
#include "simt/scan.cuh"

namespace zf {

constexpr u32 view_inline_words = view_inline_bytes / 4;
constexpr u32 any_words = view_inline_words + 1;

// The views come from an earlier kernel, which leaves them unwritten if its own input is damaged.
struct StringTable {
  const Unit* views;
  u32 entries;
  const u8* bytes;
  u32 size;

  ZF_INLINE const Unit* view(Block& block, u32 code) const {
    return views + (block.check(code < entries) ? code : 0);
  }

  template <u32 Words>
  ZF_INLINE Unit fetch(Block& block, u32 code) const {
    if constexpr (Words == 1) {
      const u64 half = load(reinterpret_cast<const u64*>(view(block, code)));
      return {{static_cast<u32>(half), static_cast<u32>(half >> 32)}};
    } else {
      return load(view(block, code));
    }
  }

  template <u32 Words>
  ZF_INLINE bool holds(const Unit& view) const {
    const u32 length = view.words[0];
    if constexpr (Words < any_words) return length <= 4 * Words;
    return length <= view_inline_bytes || u64{length} + view.words[3] <= size;
  }

  template <u32 Words>
  ZF_INLINE void append(const Unit& view, Appender& appender) const {
    const u32 length = view.words[0];
    if constexpr (Words < any_words) {
      appender.append<Words>(view.words + 1, length);
    } else {
      const bool is_inline = length <= view_inline_bytes;
      const u32 start[] = {view.words[1], is_inline ? view.words[2] : 0, is_inline ? view.words[3] : 0};
      appender.append<view_inline_words>(start, is_inline ? length : view_prefix_bytes);
      if (is_inline) return;
      ZF_NO_UNROLL
      for (u32 done = view_prefix_bytes; done < length; done += unit_bytes) {
        const u32 count = lesser(length - done, unit_bytes);
        appender.append<4>(load_bytes(bytes + view.words[3] + done, 0, count).words, count);
      }
    }
  }
};

// Keeps the offsets of the last `Kept` pieces: a round's, or the whole tile's.
template <u32 Words, u32 Kept>
class Joiner {
 public:
  template <class Codes>
  ZF_INLINE void join(Block& block, Tile tile, Range range, u8* out, const StringTable& table,
                      const Codes& codes) {
    u32 position = range.begin;
    ZF_NO_UNROLL
    for (u32 first = 0; first < tile.count && !block.failed(); first += round_size) {
      const u32 own = first + thread_index() * scan_values;
      Unit pieces[scan_values];
      ZF_UNROLL
      for (u32 k = 0; k < scan_values; ++k) {
        pieces[k] = table.fetch<Words>(block, codes(lesser(own + k, tile.count - 1)));
      }
      Weight weight = 0;
      ZF_UNROLL
      for (u32 k = 0; k < scan_values; ++k) {
        // Such a piece may spill bytes past the end of the text, where nothing reads them.
        if (!block.check(table.holds<Words>(pieces[k])) || own + k >= tile.count) pieces[k].words[0] = 0;
        weight += pieces[k].words[0];
        if constexpr (!all_short) weight += pieces[k].words[0] > longest_for_thread ? long_piece : 0;
      }
      const Sums<Weight> sums = scan_.sum(weight, first / round_size);
      block.require(sums.total % long_piece <= range.end - position);
      if (block.failed()) return;

      const auto size = static_cast<u32>(sums.total);
      const auto before = static_cast<u32>(sums.before);
      const bool staged = all_short || sums.total <= window_bytes;
      if (Kept == tile_size || !staged) keep_offsets(pieces, own % Kept, position + before);
      if (staged) {
        write_by_piece(pieces, table, before, out + position, size);
      } else if constexpr (!all_short) {
        write_by_unit(block, table, codes, first, out, {position, position + size});
      }
      position += size;
    }
    block.require(position == range.end);
  }

  ZF_INLINE Range range_of(u32 piece) { return {offsets_[piece % Kept], offsets_[piece % Kept + 1]}; }

 private:
  static constexpr bool all_short = Words < any_words;
  static constexpr u32 window_bytes = 4 * Words * round_size;
  static constexpr u32 longest_for_thread = 256;
  // Long pieces are counted in the scan's high bits, which saves a vote.
  using Weight = typename WordOf<all_short ? 4 : 8>::Type;
  static constexpr u64 long_piece = u64{1} << 48;

  ZF_INLINE void keep_offsets(const Unit* pieces, u32 slot, u32 offset) {
    ZF_UNROLL
    for (u32 k = 0; k < scan_values; ++k) {
      offsets_[slot + k] = offset;
      offset += pieces[k].words[0];
    }
    if (thread_index() == block_threads - 1) offsets_[slot + scan_values] = offset;
  }

  ZF_INLINE void write_by_piece(const Unit* pieces, const StringTable& table, u32 before, u8* out, u32 size) {
    u32* words = reinterpret_cast<u32*>(window_);
    const u32 skew = misalignment(out, unit_bytes);
    if (thread_index() == 0) words[(skew + size) / 4] = 0;  // no thread completes the last word
    Appender appender(words, skew + before);
    ZF_UNROLL
    for (u32 k = 0; k < scan_values; ++k) table.append<Words>(pieces[k], appender);
    barrier();
    appender.finish();
    barrier();
    write_bytes(out, size, [&](u32 unit, u32, u32, u32) { return window_[unit]; });
  }

  template <class Codes>
  ZF_INLINE void write_by_unit(Block& block, const StringTable& table, const Codes& codes, u32 first, u8* out,
                               Range round) {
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
        const Unit* view = table.view(block, codes(piece));
        const u8* text = range.size() <= view_inline_bytes ? reinterpret_cast<const u8*>(view->words + 1)
                                                           : table.bytes + load(view->words + 3);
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
  SharedArray<u32, Kept + 1> offsets_;
  BlockScan<Weight> scan_;
};

template <u32 Words>
struct Concatenate {
  using Shared = Joiner<Words, round_size>;

  template <u32 Kept, class Codes>
  ZF_INLINE static void make(Block& block, Tile tile, Joiner<Words, Kept>& joiner, u8* out, const u32* starts,
                             u32 total, const Unit* views, u32 entries, const u8* bytes, u32 size,
                             Codes codes) {
    joiner.join(block, tile, block.range(tile, starts, total), out, {views, entries, bytes, size}, codes);
  }
};

// The same, and yields each piece's range.
template <class T, u32 Words>
struct ConcatenateRows {
  using Shared = Joiner<Words, tile_size>;

  template <class... Arguments>
  ZF_INLINE static auto make(Block& block, Tile tile, Shared& joiner, Arguments... arguments) {
    Concatenate<Words>::make(block, tile, joiner, arguments...);
    return [&joiner](u32 i) -> T { return joiner.range_of(i).word(); };
  }
};

}  // namespace zf
