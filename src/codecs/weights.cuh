// Reads a table of weights (see weights.md). A warp takes a slice of it at a time, with a symbol for each
// lane.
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
    for (u32 byte = thread_index() * sector_bytes; byte < lesser(size, max_alphabet);
         byte += block_threads * sector_bytes)
      prefetch(packed + byte);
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

  ZF_INLINE u32 slices() const { return (alphabet_ + warp_size - 1) / warp_size; }

  // This lane's weight, which is 0 past the alphabet.
  ZF_INLINE u32 in_slice(u32 slice) const {
    const u32 symbol = slice * warp_size + lane_index();
    const u32 group = slice / (group_size / warp_size);
    const u32 width = width_of(group);
    const u32 position = positions_[group] + lesser(symbol, alphabet_ - 1) % group_size * width;
    const u32 weight =
        load(packed_ + 2 * group) + field_at<u32>(reinterpret_cast<const u32*>(packed_), position, width);
    return symbol < alphabet_ ? weight : 0;
  }

 private:
  static constexpr u32 header_bits = 16;
  static constexpr u32 most_weight_bits = 16;

  ZF_INLINE static u32 bytes_for(u32 bits) { return (bits / 32 + 3) * 4; }
  ZF_INLINE u32 groups() const { return (alphabet_ + group_size - 1) / group_size; }
  ZF_INLINE u32 width_of(u32 group) const { return load(packed_ + 2 * group + 1); }
  ZF_INLINE u32 size_of(u32 group) const { return lesser(alphabet_ - group * group_size, group_size); }

  const u32* positions_;
  const u8* packed_;
  u32 alphabet_;
};

}  // namespace zf
