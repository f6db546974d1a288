// Canonical Huffman codes whose first ten bits always tell their length. See spec.md.
#pragma once

#include <array>

#include "codecs/weights.hpp"

namespace zipflow::detail::huffman {

inline constexpr u32 prefix_bits = 10;
inline constexpr u32 prefix_count = 1 << prefix_bits;
inline constexpr u32 max_length = 20;
// Of a stream.
inline constexpr u32 max_lanes = 32;
inline constexpr u32 max_lane_symbols = 128;
inline constexpr u32 max_symbols = 2048;

struct Code {
  Weights weights;  // longest + 1 - length, or 0 for a symbol that has no code
  u32 longest = 0;
  u32 space = 0;  // the sum of 2^(longest - length), which any damage to a length changes
};

// At least one count is not 0.
Code make_code(std::span<const u32> counts);
// The weights of the best complete code within `longest` bits, which must be enough for the symbols.
Weights complete_weights(std::span<const u32> counts, u32 longest);

// The size of the stream that `words` begin with, by its header. It may be more than there are.
u32 stream_words(std::span<const u32> words, u32 lanes);

class Encoder {
 public:
  explicit Encoder(const Code& code);
  // Appends a stream.
  void encode(std::span<const u16> symbols, u32 lanes, Array<u32>& words) const;

 private:
  std::vector<u32> codes_;  // in the highest bits, with the length in the lowest
};

// Throws `corrupt` for a damaged code or stream.
class Decoder {
 public:
  explicit Decoder(const Code& code);
  void decode(std::span<const u32> words, u32 lanes, std::span<u32> symbols) const;

 private:
  struct Prefix {
    u16 length = 0;
    u16 rank_offset = 0;  // added to a code
    u32 mask = 0;
  };

  template <u32 Together, u32 Batch>
  void decode_lanes(const u8* bytes, u32* positions, u32 lanes, u32 batches, u32* symbols) const;

  std::array<Prefix, prefix_count> prefixes_;
  std::vector<u16> by_rank_;
};

// What BuildHuffmanTable writes on the device.
constexpr u64 device_table_bytes(u64 alphabet) {
  return prefix_count + 64 + (alphabet + prefix_count) * sizeof(u16);
}

}  // namespace zipflow::detail::huffman
