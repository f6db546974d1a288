// A segment's table of weights (see ../weights.md), between a chunk and shared memory. A block has a warp for
// each of the table's groups, so a thread has two adjacent symbols.
#pragma once

#include "codecs/segments/bytes.cuh"
#include "codecs/segments/layout.cuh"

namespace zf::segments {

constexpr u32 group_symbols = 2 * warp_size;
constexpr u32 group_count = alphabet / group_symbols;
static_assert(block_threads == group_count * warp_size && group_count == segment_parts);

// The groups' headers.
struct Groups {
  static constexpr u32 header_bits = 16;
  static constexpr u32 most_least = 255;
  static constexpr u32 most_width = 16;

  u64 headers;

  ZF_INLINE u32 least(u32 group) const { return static_cast<u8>(headers >> header_bits * group); }
  ZF_INLINE u32 width(u32 group) const { return static_cast<u8>(headers >> (header_bits * group + 8)); }

  ZF_INLINE u32 first_bit(u32 group) const {
    u32 bit = group_count * header_bits;
    ZF_UNROLL
    for (u32 other = 0; other < group_count; ++other) bit += other < group ? group_symbols * width(other) : 0;
    return bit;
  }
  ZF_INLINE u32 own_bit(u32 group) const { return first_bit(group) + 2 * lane_index() * width(group); }
  ZF_INLINE u32 table_words() const { return first_bit(group_count) / 32 + 3; }
};

// Lives in shared memory.
struct Model {
  u16 weights[alphabet];

  // The lower symbol's is in the low half.
  ZF_INLINE u32 own_pair() const {
    return weights[2 * thread_index()] | u32{weights[2 * thread_index() + 1]} << 16;
  }

  // False, in every thread, unless the table takes just `size` words. A barrier must follow.
  ZF_INLINE bool read(Words table, u32 size) {
    const Groups groups{table[0] | u64{table[1]} << 32};
    bool sound = groups.table_words() == size;
    ZF_UNROLL
    for (u32 group = 0; group < group_count; ++group) sound &= groups.width(group) <= Groups::most_width;
    if (!sound) return false;

    const u32 group = thread_index() / warp_size;
    const u32 bit = groups.own_bit(group);
    const u32 fields = funnel_right(table[bit / 32], table[bit / 32 + 1], bit);
    ZF_UNROLL
    for (u32 k = 0; k < 2; ++k) {
      const u32 field = fields >> k * groups.width(group) & low_mask(groups.width(group));
      weights[2 * thread_index() + k] = lesser(groups.least(group) + field, low_mask(16));
    }
    return true;
  }
};

// Lives in shared memory.
struct PackedModel {
  u32 words[most_model_words];

  // Returns the number of words. A barrier must follow.
  ZF_INLINE u32 pack(const Model& model) {
    for (u32 word = thread_index(); word < most_model_words; word += block_threads) words[word] = 0;
    barrier();
    const u32 group = thread_index() / warp_size;
    const u32 low = model.weights[2 * thread_index()];
    const u32 high = model.weights[2 * thread_index() + 1];
    const u32 least = lesser(warp_least(lesser(low, high)), Groups::most_least);
    const u32 width = bit_width(warp_greatest(greater(low, high)) - least);
    if (lane_index() == 0) put(least | width << 8, Groups::header_bits * group);
    barrier();
    const Groups groups{words[0] | u64{words[1]} << 32};
    put((low - least) | (high - least) << width, groups.own_bit(group));
    return groups.table_words();
  }

 private:
  ZF_INLINE void put(u32 field, u32 bit) {
    atomic_or(&words[bit / 32], field << bit % 32);
    if (const u32 rest = funnel_left(field, 0, bit); rest != 0) atomic_or(&words[bit / 32 + 1], rest);
  }
};

}  // namespace zf::segments
