// Writes one segment as a dynamic, a fixed or a stored block, whichever is smallest. The symbols' counts give
// each size exactly, before anything is written.
#pragma once

#include "codecs/chunk.cuh"
#include "codecs/deflate/canonical.cuh"
#include "codecs/deflate/counts.cuh"
#include "codecs/prefix_code.cuh"

namespace zf::deflate {

// Where a block leaves the stream. To reach a whole byte, an empty stored block may follow it.
enum class Ending { bit, byte, stream };

class BlockWriter {
 public:
  struct Shared {
    union {
      u32 counts[table_size];
      u32 words[table_size];  // each in the stream's order, under its length
    };
    u8 lengths[table_size];
    union {
      PrefixCode<literal_symbols>::Shared prefix_code;
      CanonicalCode canonical;
    };
  };

  ZF_INLINE BlockWriter(Shared& shared, BitWriter& writer, const Sequences& sequences, Source segment,
                        Ending ending)
      : shared_(shared), writer_(writer), sequences_(sequences), segment_(segment), ending_(ending) {}

  // Picks the block's type. Returns how many bits it will take.
  ZF_INLINE u32 plan() {
    const u32 extra_bits = count_symbols(shared_.counts, sequences_);
    const u32 header_bits = make_codes();
    u32 dynamic = 0;
    u32 fixed = 0;
    ZF_NO_UNROLL
    for (u32 symbol = lane_index(); symbol < both_symbols; symbol += warp_size) {
      dynamic += shared_.counts[symbol] * shared_.lengths[symbol];
      fixed += shared_.counts[symbol] * fixed_length(symbol);
    }
    dynamic = with_ending(warp_sum(dynamic) + extra_bits + header_bits);
    fixed = with_ending(warp_sum(fixed) + extra_bits);
    const u32 stored = stored_sizes(writer_.odd_bits(), segment_.size).width + 8 * segment_.size;
    const u32 least = lesser(stored, lesser(fixed, dynamic));
    type_ = least == fixed ? BlockType::fixed : BlockType::dynamic;
    if (least == stored) type_ = BlockType::stored;
    return block_header_bits + least;
  }

  ZF_INLINE void write() {
    Field header{static_cast<u32>(type_) << 1 | (ending_ == Ending::stream ? 1 : 0), block_header_bits};
    if (type_ == BlockType::stored) header = header.then(stored_sizes(writer_.odd_bits(), segment_.size));
    if (type_ == BlockType::dynamic) header = header.then({sizes_.field(), CodeSizes::bits});
    writer_.put_once(header);
    if (type_ == BlockType::stored) return writer_.copy(segment_.bytes, segment_.size);
    assign_words();
    if (type_ == BlockType::dynamic) write_lengths();
    sequences_.for_each_item([&](const Item& item) { writer_.put_each(field_of(item)); });
    const Field end = field_of(Symbol{end_of_block, {}});
    writer_.put_once(end.then(filler(writer_.odd_bits() + end.width)));
  }

 private:
  static constexpr u32 alphabets = 3;
  static constexpr u32 length_shift = 16;
  static constexpr u32 no_symbol = ~0U;

  struct Alphabet {
    u32 first;
    u32 symbols;
    u32 longest;
  };

  ZF_INLINE static Alphabet alphabet(u32 which) {
    if (which == 0) return {0, literal_symbols, longest_code};
    if (which == 1) return {literal_symbols, distance_symbols, longest_code};
    return {both_symbols, length_symbols, longest_length_code};
  }

  // What follows the header of a stored block that starts at `bit`.
  ZF_INLINE static Field stored_sizes(u32 bit, u32 size) {
    return Field{0, (0 - bit - block_header_bits) % 8}.then({size | ~size << 16, 32});
  }

  // What follows a block that ends at `bit`.
  ZF_INLINE Field filler(u32 bit) const {
    if (ending_ != Ending::byte || bit % 8 == 0) return {};
    return Field{static_cast<u32>(BlockType::stored) << 1, block_header_bits}.then(stored_sizes(bit, 0));
  }

  ZF_INLINE u32 with_ending(u32 bits) const {
    return bits + filler(writer_.odd_bits() + block_header_bits + bits).width;
  }

  // Finds the lengths of a dynamic block's three codes. Returns how many bits describe them. A loop keeps the
  // kernel to one copy of the search.
  ZF_INLINE u32 make_codes() {
    ZF_NO_UNROLL
    for (u32 which = 0; which < alphabets; ++which) {
      const Alphabet own = alphabet(which);
      if (own.first == both_symbols) count_runs();
      warp_barrier();
      PrefixCode<literal_symbols>::lengths_for(shared_.prefix_code, shared_.counts + own.first, own.symbols,
                                               own.longest, shared_.lengths + own.first);
      warp_barrier();
    }
    const u32 symbol = length_symbol_at(lane_index());
    const u32 length = own_length_length();
    sizes_.lengths = greater(bit_width(ballot(length != 0)), CodeSizes::least_lengths);
    const u32 bits =
        length == 0 ? 0 : shared_.counts[both_symbols + symbol] * (length + run_extra_bits(symbol));
    return CodeSizes::bits + sizes_.lengths * length_length_bits + warp_sum(bits);
  }

  // In the order of the header.
  ZF_INLINE u32 own_length_length() const {
    return lane_index() < length_symbols ? shared_.lengths[both_symbols + length_symbol_at(lane_index())] : 0;
  }

  ZF_INLINE void count_runs() {
    sizes_.literals = end_of_block + bit_width(ballot(shared_.lengths[end_of_block + lane_index()] != 0));
    sizes_.distances = bit_width(ballot(shared_.lengths[literal_symbols + lane_index()] != 0) | 1);
    ZF_NO_UNROLL
    for (u32 first = 0; first < sizes_.literals + sizes_.distances; first += warp_size) {
      const Symbol symbol = run_symbol(first);
      if (symbol.index != no_symbol) atomic_increment(&shared_.counts[symbol.index]);
    }
  }

  ZF_INLINE void write_lengths() {
    writer_.put_each({own_length_length(), lane_index() < sizes_.lengths ? length_length_bits : 0});
    ZF_NO_UNROLL
    for (u32 first = 0; first < sizes_.literals + sizes_.distances; first += warp_size) {
      const Symbol symbol = run_symbol(first);
      writer_.put_each(symbol.index != no_symbol ? field_of(symbol) : Field{});
    }
  }

  // What this lane writes for the header's 32 lengths from `first` on. No run leaves those 32.
  ZF_INLINE Symbol run_symbol(u32 first) const {
    const u32 place = first + lane_index();
    const u32 symbol = place < sizes_.literals ? place : place - sizes_.literals + literal_symbols;
    const u32 length = place < sizes_.literals + sizes_.distances ? shared_.lengths[symbol] : no_symbol;
    const u32 starts = ballot(shuffle_up(length, 1) != length) | 1;
    if (length == no_symbol) return {no_symbol, {}};
    const u32 up_to_own = low_mask(lane_index() + 1);
    const u32 start = bit_width(starts & up_to_own) - 1;
    const u32 end = (starts & ~up_to_own) == 0 ? warp_size : trailing_zeros(starts & ~up_to_own);
    return symbol_in_run(length, lane_index() - start, end - start);
  }

  ZF_INLINE static Symbol symbol_in_run(u32 length, u32 index, u32 run) {
    constexpr u32 most_repeats = 6;
    const Symbol plain{both_symbols + length, {}};
    u32 kind = run < least_run(many_zeros) ? few_zeros : many_zeros;
    if (length != 0) {
      if (index == 0) return plain;
      kind = repeat_last;
      run = lesser(run - 1 - (index - 1) / most_repeats * most_repeats, most_repeats);
      index = (index - 1) % most_repeats;
    }
    if (run < least_run(kind)) return plain;
    return {index == 0 ? both_symbols + kind : no_symbol, {run - least_run(kind), run_extra_bits(kind)}};
  }

  ZF_INLINE void assign_words() {
    if (type_ == BlockType::fixed) write_fixed_lengths(shared_.lengths);
    ZF_NO_UNROLL
    for (u32 which = 0; which < alphabets; ++which) {
      const Alphabet own = alphabet(which);
      shared_.canonical.assign(
          shared_.lengths + own.first, own.symbols, [&](u32 symbol, u32 length, u32 word) {
            shared_.words[own.first + symbol] = reverse_bits(word) >> (32 - length) | length << length_shift;
          });
    }
  }

  ZF_INLINE Field field_of(Symbol symbol) const {
    const u32 word = shared_.words[symbol.index];
    const u32 length = word >> length_shift;
    return {word % (1U << length_shift) | static_cast<u32>(symbol.extra.bits) << length,
            length + symbol.extra.width};
  }

  ZF_INLINE Field field_of(const Item& item) const {
    const auto literal = [&](u32 k) {
      return k < item.literal_count ? field_of(Symbol{item.literals[k], {}}) : Field{};
    };
    // Two words fit 32 bits, which spares wide shifts.
    const auto pair = [&](u32 k) {
      const Field first = literal(k);
      const Field second = literal(k + 1);
      return Field{static_cast<u32>(first.bits) | static_cast<u32>(second.bits) << first.width,
                   first.width + second.width};
    };
    return (item.is_match ? field_of(item.size) : pair(0))
        .then(item.is_match ? field_of(item.distance) : pair(2));
  }

  Shared& shared_;
  BitWriter& writer_;
  const Sequences& sequences_;
  Source segment_;
  Ending ending_;
  BlockType type_ = BlockType::stored;
  CodeSizes sizes_{};
};

}  // namespace zf::deflate
