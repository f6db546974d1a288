// The constants of RFC 8878 that both directions need. The host includes this file too.
#pragma once

#include "simt/types.cuh"

namespace zf::zstd {

constexpr u32 magic_bytes = 4;
constexpr u32 frame_magic = 0xfd2fb528;
// With any value in the low four bits.
constexpr u32 skippable_magic = 0x184d2a50;

// The frame header's descriptor. Its low two bits size the dictionary's id.
constexpr u32 checksum_flag = 0x04;
constexpr u32 reserved_flag = 0x08;
constexpr u32 single_segment_flag = 0x20;
constexpr u32 content_size_shift = 6;
// A content size of two bytes counts from here.
constexpr u32 two_byte_content_base = 256;
constexpr u32 least_window_log = 10;
constexpr u32 most_frame_header_bytes = 18;
// The low half of the content's XXH64.
constexpr u32 checksum_bytes = 4;

enum class BlockType : u32 { raw, run, compressed, reserved };
constexpr u32 block_header_bytes = 3;
constexpr u32 most_block_bytes = 128 * 1024;

enum class LiteralsType : u32 { raw, run, huffman, treeless };
constexpr u32 literal_symbols = 256;
constexpr u32 longest_huffman_code = 11;
constexpr u32 jump_table_bytes = 6;
// A tree's first byte, if it is above this, is this plus the number of four-bit weights that follow.
constexpr u32 direct_weights_base = 127;
constexpr u32 most_weights_log = 6;

// A count of sequences takes two bytes from the first of these on, and three from the second.
constexpr u32 two_byte_sequences = 0x80;
constexpr u32 three_byte_sequences = 0x7f00;

enum class TableMode : u32 { predefined, run, described, repeated };

// The fields of a sequence, in the order of their modes, their tables and their first states.
enum Field : u32 { literal_size_field, offset_field, match_size_field, field_count };

constexpr u32 least_match = 3;
// Offset values from 1 up to this name a recent distance, and any other is a distance plus this.
constexpr u32 recent_distances = 3;
constexpr u32 first_distances[recent_distances] = {1, 4, 8};

constexpr u32 literal_size_codes = 36;
constexpr u32 offset_codes = 32;
constexpr u32 match_size_codes = 53;
constexpr u32 most_size_extra_bits = 16;

// A code stands for its baseline plus its extra bits. Offset code `c` has `c` of those, and a baseline of
// 2^c.
constexpr u32 literal_size_baselines[literal_size_codes] = {
    0,  1,  2,  3,  4,  5,  6,  7,  8,   9,   10,  11,   12,   13,   14,   15,    16,    18,
    20, 22, 24, 28, 32, 40, 48, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768, 65536};
constexpr u8 literal_size_extra_bits[literal_size_codes] = {0, 0, 0, 0, 0, 0,  0,  0,  0,  0,  0,  0,
                                                            0, 0, 0, 0, 1, 1,  1,  1,  2,  2,  3,  3,
                                                            4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
constexpr u32 match_size_baselines[match_size_codes] = {
    3,  4,  5,  6,  7,  8,  9,  10,  11,  12,  13,   14,   15,   16,   17,    18,    19,   20,
    21, 22, 23, 24, 25, 26, 27, 28,  29,  30,  31,   32,   33,   34,   35,    37,    39,   41,
    43, 47, 51, 59, 67, 83, 99, 131, 259, 515, 1027, 2051, 4099, 8195, 16387, 32771, 65539};
constexpr u8 match_size_extra_bits[match_size_codes] = {
    0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,  0,  0,  0,  0,  0,  0, 0,
    0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};

// An FSE table has 2^log states, and a symbol's share says how many of them are its own.
using Share = short;
// A share of less than one state. Such symbols take one each, from the table's end down, in rising order.
constexpr Share rare_share = -1;
constexpr u32 least_table_log = 5;
constexpr u32 most_size_log = 9;
constexpr u32 most_offset_log = 8;

// The others are dealt in rising order too, to the states that this gives for turns 0, 1 and so on. A turn
// that lands on a rare symbol's state is passed over.
constexpr u32 state_of_turn(u32 turn, u32 states) {
  return turn * (states / 2 + states / 8 + 3) & (states - 1);
}

struct FieldRules {
  u32 codes;
  u32 most_log;
  u32 predefined_log;
  Share predefined[match_size_codes];
};

constexpr FieldRules field_rules[field_count] = {
    {literal_size_codes, most_size_log, 6, {4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1,  1,  2,  2,
                                            2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1}},
    {offset_codes, most_offset_log, 5, {1, 1, 1, 1, 1, 1, 2, 2, 2, 1,  1,  1,  1,  1, 1,
                                        1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1}},
    {match_size_codes, most_size_log, 6, {1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1,  1,  1,  1,  1,  1,  1, 1,
                                          1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,  1,  1,  1,  1,  1,  1, 1,
                                          1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1}}};

}  // namespace zf::zstd
