// The numbers of RFC 1951, and the sizes that our encoders keep to. The host includes this file too.
#pragma once

#include "codecs/outcome.cuh"

namespace zf::deflate {

enum class BlockType : u32 { stored, fixed, dynamic, reserved };

// A block opens with a bit that says whether it is the last, and its type.
constexpr u32 block_header_bits = 3;
// Those bits in a byte of their own, the size, and its complement.
constexpr u32 stored_header_bytes = 5;
constexpr u32 most_stored_bytes = 0xffff;

constexpr u32 least_match = 3;
constexpr u32 most_match = 258;
constexpr u32 most_distance = 32768;

// The literal alphabet holds the bytes, the end of a block, and the sizes of matches. Only the fixed codes
// give words to the last two symbols of either alphabet, and no stream may use them.
constexpr u32 end_of_block = 256;
constexpr u32 first_size_symbol = 257;
constexpr u32 most_match_symbol = 285;
constexpr u32 usable_literal_symbols = 286;
constexpr u32 literal_symbols = 288;
constexpr u32 usable_distance_symbols = 30;
constexpr u32 distance_symbols = 32;
constexpr u32 longest_code = 15;
// Tables of both alphabets have the literal one first.
constexpr u32 both_symbols = literal_symbols + distance_symbols;

constexpr u32 fixed_length(u32 symbol) {
  if (symbol >= literal_symbols) return 5;
  if (symbol < 144 || symbol >= 280) return 8;
  return symbol < end_of_block ? 9 : 7;
}

constexpr u32 size_extra_bits(u32 symbol) {
  return symbol < first_size_symbol + 8 || symbol == most_match_symbol ? 0
                                                                       : (symbol - first_size_symbol) / 4 - 1;
}

constexpr u32 distance_extra_bits(u32 symbol) { return symbol < 4 ? 0 : symbol / 2 - 1; }

// A dynamic block gives its code lengths in a third alphabet: the lengths themselves, and three kinds of run.
constexpr u32 repeat_last = 16;
constexpr u32 few_zeros = 17;
constexpr u32 many_zeros = 18;
constexpr u32 length_symbols = 19;
constexpr u32 longest_length_code = 7;
constexpr u32 length_length_bits = 3;

constexpr u32 run_extra_bits(u32 symbol) {
  if (symbol < repeat_last) return 0;
  return symbol == many_zeros ? 7 : symbol - repeat_last + 2;
}

constexpr u32 least_run(u32 symbol) {
  if (symbol < repeat_last) return 1;
  return symbol == many_zeros ? 11 : 3;
}

// The order in which that code's own lengths come: 16, 17, 18, 0, 8, 7, 9, 6, 10 and so on to 1, 15.
constexpr u32 length_symbol_at(u32 place) {
  if (place < 3) return repeat_last + place;
  if (place == 3) return 0;
  return place % 2 == 0 ? 6 + place / 2 : 9 - place / 2;
}

// How many lengths of each code a dynamic block gives.
struct CodeSizes {
  static constexpr u32 bits = 14;
  static constexpr u32 least_lengths = 4;

  u32 literals;
  u32 distances;
  u32 lengths;

  static constexpr CodeSizes of(u32 field) {
    return {first_size_symbol + field % 32, 1 + (field >> 5) % 32, least_lengths + (field >> 10) % 16};
  }
  constexpr u32 field() const {
    return (literals - first_size_symbol) | (distances - 1) << 5 | (lengths - least_lengths) << 10;
  }
};

// The GPU encoder makes a block of each segment of its input.
constexpr u32 segment_bytes = 32768;

constexpr u64 stored_size(u64 input_size, u32 block_bytes) {
  return input_size + stored_header_bytes * (input_size == 0 ? 1 : (input_size - 1) / block_bytes + 1);
}

// What a portion of the GPU's relay may come to. It lies in scratch behind the records of a segment.
constexpr u32 most_portion_bytes = stored_size(relay_portion_bytes, segment_bytes);

}  // namespace zf::deflate
