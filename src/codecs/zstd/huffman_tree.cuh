// Reads the weights of the literals' Huffman code, and builds the table for decoding with the whole warp.
#pragma once

#include "codecs/zstd/backward_bits.cuh"
#include "codecs/zstd/fse_table.cuh"

namespace zf::zstd {

// Lives in shared memory. A symbol of weight `w` has a code of longest + 1 - w bits, or none if `w` is 0. The
// code is complete.
struct HuffmanTree {
  u8 weights[literal_symbols];
  u16 symbols;
  u16 longest;
};

// Lives in shared memory.
class TreeReader {
 public:
  // False if it is damaged.
  ZF_INLINE bool read(HuffmanTree& tree, Input& input) {
    if (input.left == 0) return false;
    const u32 header = load(input.skip(1));
    const bool is_direct = header > direct_weights_base;
    const u32 size = is_direct ? (header - direct_weights_base + 1) / 2 : header;
    if (input.left < size) return false;
    const u8* bytes = input.skip(size);
    const u32 listed =
        is_direct ? read_direct(tree, bytes, header - direct_weights_base) : read_coded(tree, {bytes, size});
    warp_barrier();
    return complete(tree, listed);
  }

 private:
  // These three return how many weights they listed, which is 0 if they are damaged.
  ZF_INLINE static u32 read_direct(HuffmanTree& tree, const u8* bytes, u32 count) {
    ZF_NO_UNROLL
    for (u32 symbol = lane_index(); symbol < count; symbol += warp_size)
      tree.weights[symbol] = load(bytes + symbol / 2) >> (symbol % 2 == 0 ? 4 : 0) & 0xf;
    warp_barrier();
    return count;
  }

  ZF_INLINE u32 read_coded(HuffmanTree& tree, Input input) {
    static_assert(8 * (direct_weights_base + 4) <= BitRing::reach);
    if (!read_distribution(distribution_, input, longest_huffman_code + 1, most_weights_log)) return 0;
    if (!BackwardStream::is_marked(input.bytes, input.left)) return 0;
    builder_.build(table_, distribution_, [](u32) { return 0U; });
    const BackwardStream stream(input.bytes, input.left);
    BitRing bits(ring_, stream);
    bits.advance(0);
    return shuffle(lane_index() == 0 ? decode_weights(tree, bits, stream) : 0, 0);
  }

  // For one lane. Two states take turns until one lacks the bits for its next, and then the other has the
  // last word.
  ZF_INLINE u32 decode_weights(HuffmanTree& tree, const BitRing& bits, BackwardStream stream) const {
    const u32 log = distribution_.log;
    u32 position = stream.begin();
    FseEntry current = table_[leading_bits(bits.at(position), log)];
    FseEntry other = table_[leading_bits(bits.at(position + log), log)];
    position += 2 * log;
    if (position > stream.end()) return 0;
    ZF_NO_UNROLL
    for (u32 symbol = 0; symbol + 2 < literal_symbols; ++symbol) {
      tree.weights[symbol] = static_cast<u8>(current.symbol());
      u32 window = bits.at(position);
      position += current.state_bits();
      if (position > stream.end()) {
        tree.weights[symbol + 1] = static_cast<u8>(other.symbol());
        return symbol + 2;
      }
      const FseEntry next = table_[current.next_state(window)];
      current = other;
      other = next;
    }
    return 0;
  }

  // One more symbol takes what the listed ones leave of the code.
  ZF_INLINE static bool complete(HuffmanTree& tree, u32 listed) {
    u32 own_slots = 0;
    bool has_longest_code = false;
    ZF_NO_UNROLL
    for (u32 symbol = lane_index(); symbol < listed; symbol += warp_size) {
      own_slots += (1U << tree.weights[symbol]) / 2;
      has_longest_code |= tree.weights[symbol] == 1;
    }
    const u32 slots = warp_sum(own_slots);
    const u32 longest = bit_width(slots);
    const u32 slots_left = (1U << longest) - slots;
    if (ballot(has_longest_code) == 0 || longest > longest_huffman_code || count_ones(slots_left) != 1)
      return false;
    if (lane_index() == 0) {
      tree.weights[listed] = static_cast<u8>(bit_width(slots_left));
      tree.symbols = static_cast<u16>(listed + 1);
      tree.longest = static_cast<u16>(longest);
    }
    warp_barrier();
    return true;
  }

  Distribution distribution_;
  FseBuilder builder_;
  FseEntry table_[1 << most_weights_log];
  BitRing::Shared ring_;
};

// Lives in shared memory. It has an entry for each value of the next `longest` bits: the symbol in the low
// byte, and above it the length of its code.
class HuffmanTable {
 public:
  static constexpr u32 length_shift = 8;

  // Codes are dealt by rising weight, and then by rising symbol.
  ZF_INLINE void build(const HuffmanTree& tree) {
    const u32 longest = tree.longest;
    u16* next = entries_;
    ZF_NO_UNROLL
    for (u32 weight = 1; weight <= longest; ++weight) {
      const u32 slots = gather_peers(tree, weight) << (weight - 1);
      ZF_NO_UNROLL
      for (u32 slot = lane_index(); slot < slots; slot += warp_size)
        next[slot] = static_cast<u16>(peers_[slot >> (weight - 1)] | (longest + 1 - weight) << length_shift);
      next += slots;
      warp_barrier();
    }
  }

  ZF_INLINE u32 operator[](u32 bits) const { return entries_[bits]; }

 private:
  // Lists the symbols of that weight, and returns their count.
  ZF_INLINE u32 gather_peers(const HuffmanTree& tree, u32 weight) {
    const u32 symbols = tree.symbols;
    u32 count = 0;
    ZF_NO_UNROLL
    for (u32 first = 0; first < symbols; first += warp_size) {
      const u32 symbol = first + lane_index();
      const bool is_peer = symbol < symbols && tree.weights[symbol] == weight;
      const u32 lanes = ballot(is_peer);
      if (is_peer) peers_[count + count_ones(lanes & lanes_below())] = static_cast<u8>(symbol);
      count += count_ones(lanes);
    }
    warp_barrier();
    return count;
  }

  u16 entries_[1 << longest_huffman_code];
  u8 peers_[literal_symbols];
};

}  // namespace zf::zstd
