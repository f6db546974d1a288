// Writes the parts of Zstandard frames in whatever mode a test asks for, sound or not. It follows RFC 8878
// step by step, and shares only constants with the kernels.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "codecs/zstd/format.cuh"
#include "support/data.hpp"

namespace zipflow::testing::zstd_frames {

using namespace zf::zstd;

inline Block join(std::initializer_list<Block> parts) {
  Block whole;
  for (const Block& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

inline Block little_endian(u64 value, u32 size) {
  Block bytes(size);
  for (u32 k = 0; k < size; ++k) bytes[k] = static_cast<u8>(value >> 8 * k);
  return bytes;
}

// Lowest bit first. A backward stream is read in the opposite order.
struct BitList {
  Block bytes;
  u64 size = 0;

  void put(u64 value, u32 count) {
    for (u32 k = 0; k < count; ++k, ++size) {
      if (size % 8 == 0) bytes.push_back(0);
      bytes.back() |= (value >> k & 1) << size % 8;
    }
  }
  Block marked() {
    put(1, 1);
    return bytes;
  }
};

inline Block block(BlockType type, u64 size, const Block& body, bool is_last) {
  return join(
      {little_endian(size << 3 | static_cast<u32>(type) << 1 | (is_last ? 1 : 0), block_header_bytes), body});
}
inline Block raw_block(const Block& body, bool is_last = false) {
  return block(BlockType::raw, body.size(), body, is_last);
}
inline Block compressed_block(const Block& literals, const Block& sequences, bool is_last = true) {
  return block(BlockType::compressed, literals.size() + sequences.size(), join({literals, sequences}),
               is_last);
}

// The usual header has a window of 1 MiB and nothing else.
inline Block frame(const Block& blocks, const Block& header = {0, 0x50}) {
  return join({little_endian(frame_magic, magic_bytes), header, blocks});
}
inline Block skippable_frame(u32 variant, const Block& body) {
  return join({little_endian(skippable_magic + variant, magic_bytes), little_endian(body.size(), 4), body});
}

// Raw or a run, with a header of 1, 2 or 3 bytes.
inline Block plain_literals(LiteralsType type, u64 count, const Block& body, u32 header_bytes = 3) {
  const u64 fields = header_bytes == 1 ? count << 1 : count << 2 | (header_bytes == 2 ? 1 : 3);
  return join({little_endian(fields << 2 | static_cast<u32>(type), header_bytes), body});
}
inline Block raw_literals(const Block& bytes) {
  return plain_literals(LiteralsType::raw, bytes.size(), bytes);
}

// The weights are those of all symbols up to the last present one.
inline Block huffman_stream(const Block& weights, std::span<const u8> literals) {
  std::array<u32, literal_symbols> first_slot{};
  u32 slots = 0;
  for (u32 weight = 1; weight < 16; ++weight) {
    for (u32 symbol = 0; symbol < weights.size(); ++symbol) {
      if (weights[symbol] == weight) first_slot[symbol] = std::exchange(slots, slots + (1U << weight) / 2);
    }
  }
  BitList bits;
  for (u64 k = literals.size(); k-- != 0;) {
    const u32 weight = weights[literals[k]];
    bits.put(first_slot[literals[k]] >> (weight - 1), std::bit_width(slots) - weight);
  }
  return bits.marked();
}

// Format 0 has one stream and the others four. A tree lists its weights directly.
inline Block coded_literals(LiteralsType type, u32 format, const Block& weights, const Block& literals) {
  Block tree;
  if (type == LiteralsType::huffman) {
    tree.resize(1 + weights.size() / 2);
    tree[0] = static_cast<u8>(direct_weights_base + weights.size() - 1);
    for (u64 k = 0; k + 1 < weights.size(); ++k) tree[1 + k / 2] |= weights[k] << (k % 2 == 0 ? 4 : 0);
  }
  Block jumps;
  Block streams;
  const u64 each = format == 0 ? literals.size() : (literals.size() + 3) / 4;
  for (u64 k = 0; k < (format == 0 ? 1 : 4); ++k) {
    const std::span rest = std::span(literals).subspan(std::min<u64>(k * each, literals.size()));
    const Block stream = huffman_stream(weights, rest.first(std::min<u64>(each, rest.size())));
    if (format != 0 && k < 3) jumps = join({jumps, little_endian(stream.size(), 2)});
    streams = join({streams, stream});
  }
  const Block body = join({tree, jumps, streams});
  const u32 header_bytes = std::max(format + 2, 3U);
  const u64 sizes = body.size() << (4 * header_bytes - 2) | literals.size();
  return join({little_endian(sizes << 4 | format << 2 | static_cast<u32>(type), header_bytes), body});
}

struct FseTable {
  TableMode mode;
  u32 log;
  std::vector<int> shares;

  static FseTable predefined(u32 field) {
    const FieldRules& rules = field_rules[field];
    return {TableMode::predefined, rules.predefined_log, {rules.predefined, rules.predefined + rules.codes}};
  }
  static FseTable run(u32 code) {
    FseTable table{TableMode::run, 0, std::vector<int>(code + 1)};
    table.shares.back() = 1;
    return table;
  }

  Block description() const {
    if (mode != TableMode::described)
      return mode == TableMode::run ? little_endian(shares.size() - 1, 1) : Block{};
    BitList bits;
    bits.put(log - least_table_log, 4);
    u32 most = (1U << log) + 1;
    for (u64 symbol = 0; most > 1;) {
      const int share = shares[symbol++];
      const u32 value = share + 1;
      const u32 width = std::bit_width(most);
      const u32 short_values = (1U << width) - 1 - most;
      bits.put(value >> (width - 1) == 0 ? value : value + short_values,
               value < short_values ? width - 1 : width);
      most -= std::abs(share);
      for (u32 zeros = 3; share == 0 && zeros == 3; bits.put(zeros, 2)) {
        for (zeros = 0; zeros < 3 && shares[symbol] == 0; ++zeros) ++symbol;
      }
    }
    return bits.bytes;
  }

  // Each symbol's, in rising order.
  std::vector<std::vector<u32>> states() const {
    std::vector<std::vector<u32>> of_symbol(shares.size());
    const u32 size = 1U << log;
    u32 common = size;
    for (u64 symbol = 0; symbol < shares.size(); ++symbol) {
      if (shares[symbol] == rare_share) of_symbol[symbol] = {--common};
    }
    u32 state = 0;
    for (u64 symbol = 0; symbol < shares.size(); ++symbol) {
      for (int k = 0; k < shares[symbol]; ++k) {
        of_symbol[symbol].push_back(state);
        do state = (state + size / 2 + size / 8 + 3) % size;
        while (state >= common);
      }
      std::sort(of_symbol[symbol].begin(), of_symbol[symbol].end());
    }
    return of_symbol;
  }
};

using FseTables = std::array<FseTable, field_count>;

inline FseTables predefined_tables() {
  return {FseTable::predefined(0), FseTable::predefined(1), FseTable::predefined(2)};
}

inline u32 baseline_of(u32 field, u32 code) {
  if (field == offset_field) return 1U << code;
  return field == literal_size_field ? literal_size_baselines[code] : match_size_baselines[code];
}
inline u32 extra_bits_of(u32 field, u32 code) {
  if (field == offset_field) return code;
  return field == literal_size_field ? literal_size_extra_bits[code] : match_size_extra_bits[code];
}
inline u32 code_of(u32 field, u32 value) {
  u32 code = field_rules[field].codes - 1;
  while (baseline_of(field, code) > value) --code;
  return code;
}

// A literal size, an offset value and a match size.
using Fields = std::array<u32, field_count>;

inline Block sequence_stream(const std::vector<Fields>& sequences, const FseTables& tables) {
  const std::array states_of{tables[0].states(), tables[1].states(), tables[2].states()};
  BitList bits;
  Fields states{};
  for (u64 k = sequences.size(); k-- != 0;) {
    Fields codes{};
    for (const u32 field : {offset_field, match_size_field, literal_size_field}) {
      codes[field] = code_of(field, sequences[k][field]);
      const std::vector<u32>& choices = states_of[field].at(codes[field]);
      const u32 next = states[field] + (1U << tables[field].log);
      u32 count = 0;
      while (next >> count >= 2 * choices.size()) ++count;
      if (k + 1 != sequences.size()) bits.put(next, count);
      states[field] = choices.at((next >> count) - choices.size());
    }
    for (const u32 field : {literal_size_field, match_size_field, offset_field})
      bits.put(sequences[k][field] - baseline_of(field, codes[field]), extra_bits_of(field, codes[field]));
  }
  for (u32 field = field_count; field-- != 0;) bits.put(states[field], tables[field].log);
  return bits.marked();
}

inline Block sequences_section(const std::vector<Fields>& sequences,
                               const FseTables& tables = predefined_tables()) {
  const u64 count = sequences.size();
  if (count == 0) return {0};
  Block header = little_endian(count, 1);
  if (count >= two_byte_sequences) header = {static_cast<u8>(two_byte_sequences + count / 256), header[0]};
  if (count >= three_byte_sequences) header = join({{0xff}, little_endian(count - three_byte_sequences, 2)});
  u32 modes = 0;
  for (const FseTable& table : tables) modes = (modes | static_cast<u32>(table.mode)) << 2;
  return join({header, little_endian(modes, 1), tables[0].description(), tables[1].description(),
               tables[2].description(), sequence_stream(sequences, tables)});
}

}  // namespace zipflow::testing::zstd_frames
