// Decodes the literals section of a compressed block.
#pragma once

#include "codecs/zstd/huffman_streams.cuh"

namespace zf::zstd {

struct LiteralsSection {
  bool is_sound = false;
  LiteralsType type = LiteralsType::raw;
  bool is_split = false;  // into four streams
  u32 count = 0;
  Input body{};
};

// Leaves the input past the whole section.
ZF_INLINE LiteralsSection read_literals_section(Input& input) {
  if (input.left == 0) return {};
  const u32 first = load(input.bytes);
  const auto type = static_cast<LiteralsType>(first % 4);
  const u32 format = first / 4 % 4;
  const bool is_coded = type == LiteralsType::huffman || type == LiteralsType::treeless;
  // The shortest header spends only one bit on its format.
  const bool is_short = !is_coded && format % 2 == 0;
  const u32 header_bytes = is_coded ? greater(format + 2, 3U) : is_short ? 1 : format / 2 + 2;
  if (input.left < header_bytes) return {};
  const u64 sizes = input.number(header_bytes) >> (is_short ? 3 : 4);
  const u32 count_bits = is_coded ? 4 * header_bytes - 2 : 8 * header_bytes;
  const u32 count = static_cast<u32>(sizes) & low_mask(count_bits);
  const u32 size = is_coded ? static_cast<u32>(sizes >> count_bits) : type == LiteralsType::run ? 1 : count;
  if (input.left < size) return {};
  return {true, type, format != 0, count, {input.skip(size), size}};
}

class LiteralsDecoder {
 public:
  // Lasts from block to block.
  using Kept = HuffmanTree;
  // Needed only during `decode`.
  union Work {
    TreeReader reader;
    HuffmanTable table;
  };

  // For one frame.
  ZF_INLINE LiteralsDecoder(Kept& tree, Work& work) : tree_(tree), work_(work) {}

  // For any section that is not raw. False if it is damaged.
  ZF_INLINE bool decode(LiteralsSection section, u8* literals) {
    warp_barrier();
    if (section.type == LiteralsType::run) {
      const u8 value = load(section.body.bytes);
      ZF_NO_UNROLL
      for (u32 k = lane_index(); k < section.count; k += warp_size) store(literals + k, value);
      warp_barrier();
      return true;
    }
    if (section.type == LiteralsType::huffman) has_tree_ = work_.reader.read(tree_, section.body);
    if (!has_tree_) return false;
    work_.table.build(tree_);
    return decode_streams(work_.table, tree_.longest, section.body, section.is_split, literals,
                          section.count);
  }

 private:
  Kept& tree_;
  Work& work_;
  bool has_tree_ = false;
};

}  // namespace zf::zstd
