// Reads a table of weights (see weights.md) a group at a time, in any order.
#pragma once

#include "codecs/bits.cuh"
#include "simt/scan.cuh"

namespace zf {

constexpr u32 max_alphabet = 65536;

class Weights {
 public:
  static constexpr u32 group_size = 64;
  static constexpr u32 max_groups = max_alphabet / group_size;

  struct Shared {
    u32 positions[max_groups];
    BlockScan<u32> scan;
  };

  // The whole block finds where the groups are. It fails unless they fill the `size` bytes.
  ZF_INLINE Weights(Block& block, Shared& shared, const u8* packed, u32 size, u32 alphabet)
      : positions_(shared.positions), packed_(packed), alphabet_(alphabet) {
    block.require(bytes_for(groups() * header_bits) <= size);
    if (block.failed()) return;
    bool valid = true;
    const auto bits_of_group = [&](u32 group) {
      valid &= width_of(group) <= most_weight_bits;
      return size_of(group) * width_of(group);
    };
    const u32 end =
        shared.scan.over_tile(groups(), groups() * header_bits, bits_of_group,
                              [&](u32 group, u32 position, u32) { shared.positions[group] = position; });
    block.require(!barrier_any(!valid) && bytes_for(end) == size);
  }

  ZF_INLINE u32 groups() const { return (alphabet_ + group_size - 1) / group_size; }

  // Calls visit(symbol, weight) for each of the group's symbols that occur, in order.
  template <class Visit>
  ZF_INLINE void for_each(u32 group, const Visit& visit) const {
    const u32 least = load(packed_ + 2 * group);
    const u32 width = width_of(group);
    const u32 size = size_of(group);
    const auto* words = reinterpret_cast<const u32*>(packed_);
    // A few loads are in flight together.
    constexpr u32 batch = 8;
    ZF_NO_UNROLL
    for (u32 first = 0; first < size; first += batch) {
      u32 weights[batch];
      ZF_UNROLL
      for (u32 k = 0; k < batch; ++k)
        weights[k] = least + field_at<u32>(words, positions_[group] + lesser(first + k, size) * width, width);
      ZF_UNROLL
      for (u32 k = 0; k < batch; ++k) {
        if (first + k < size && weights[k] != 0) visit(group * group_size + first + k, weights[k]);
      }
    }
  }

 private:
  static constexpr u32 header_bits = 16;
  static constexpr u32 most_weight_bits = 16;

  ZF_INLINE static u32 bytes_for(u32 bits) { return (bits / 32 + 3) * 4; }
  ZF_INLINE u32 width_of(u32 group) const { return load(packed_ + 2 * group + 1); }
  ZF_INLINE u32 size_of(u32 group) const { return lesser(alphabet_ - group * group_size, group_size); }

  const u32* positions_;
  const u8* packed_;
  u32 alphabet_;
};

}  // namespace zf
