// Reads the codes of a fixed or a dynamic block. A header is a few hundred words that depend on each other,
// so all lanes read them alike, and share only the filling of runs and tables.
#pragma once

#include "codecs/deflate/bit_window.cuh"
#include "codecs/deflate/tables.cuh"

namespace zf::deflate {

class HeaderReader {
 public:
  struct Shared {
    DecodeTable<LengthAlphabet> length_table;
    u8 length_lengths[length_symbols];
    u8 lengths[both_symbols];
  };

  // The window has just been filled, and so holds the longest header. `position` follows the block's type.
  ZF_INLINE HeaderReader(Shared& shared, const BitWindow& window, u32 position)
      : shared_(shared), window_(window), position_(position) {}

  ZF_INLINE Cause read(BlockType type, BlockTables& tables) {
    if (type == BlockType::fixed) {
      write_fixed_lengths(shared_.lengths);
    } else {
      const bool sound = read_sizes() && read_length_code() && read_lengths();
      if (position_ > window_.end()) return Cause::cut_short;
      if (!sound) return Cause::damaged;
    }
    const bool valid =
        tables.literals.build(shared_.lengths, sizes_.literals) != CodeShape::invalid &&
        tables.distances.build(shared_.lengths + sizes_.literals, sizes_.distances) != CodeShape::invalid;
    return valid ? Cause::none : Cause::damaged;
  }

  ZF_INLINE u32 position() const { return position_; }

 private:
  ZF_INLINE bool read_sizes() {
    sizes_ = CodeSizes::of(window_.field_at(position_, CodeSizes::bits));
    position_ += CodeSizes::bits;
    return sizes_.literals <= usable_literal_symbols && sizes_.distances <= usable_distance_symbols;
  }

  ZF_INLINE bool read_length_code() {
    const u32 place = lane_index();
    const u32 length = window_.field_at(position_ + place * length_length_bits, length_length_bits);
    if (place < length_symbols)
      shared_.length_lengths[length_symbol_at(place)] = static_cast<u8>(place < sizes_.lengths ? length : 0);
    position_ += sizes_.lengths * length_length_bits;
    return shared_.length_table.build(shared_.length_lengths, length_symbols) == CodeShape::complete;
  }

  // A run may cross from the literal code's lengths to the distance code's.
  ZF_INLINE bool read_lengths() {
    const u32 total = sizes_.literals + sizes_.distances;
    u32 length = 0;
    for (u32 done = 0; done < total;) {
      const u32 bits = window_.bits_at(position_).low;
      const Entry entry = shared_.length_table.look_up(bits);
      const u32 symbol = entry.value();
      const u32 extra = run_extra_bits(symbol);
      const u32 run = least_run(symbol) + (bits >> entry.length() & low_mask(extra));
      position_ += entry.length() + extra;
      if (run > total - done || (symbol == repeat_last && done == 0)) return false;
      if (symbol != repeat_last) length = symbol < repeat_last ? symbol : 0;
      ZF_NO_UNROLL
      for (u32 k = lane_index(); k < run; k += warp_size) shared_.lengths[done + k] = static_cast<u8>(length);
      done += run;
    }
    warp_barrier();
    return shared_.lengths[end_of_block] != 0;
  }

  Shared& shared_;
  const BitWindow& window_;
  u32 position_;
  CodeSizes sizes_{literal_symbols, distance_symbols, 0};
};

}  // namespace zf::deflate
