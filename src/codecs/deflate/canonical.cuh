// Turns code lengths into Deflate's code words, 32 symbols at a time. Words rise with their length, and among
// those of one length with their symbol.
#pragma once

#include "codecs/deflate/format.cuh"
#include "simt/scan.cuh"

namespace zf::deflate {

// The loop has no lane in its condition, or the compiler would doubt everywhere that the warp is still
// together.
ZF_INLINE void write_fixed_lengths(u8* lengths) {
  static_assert(both_symbols % warp_size == 0);
  ZF_UNROLL
  for (u32 first = 0; first < both_symbols; first += warp_size)
    lengths[first + lane_index()] = static_cast<u8>(fixed_length(first + lane_index()));
}

// Lives in shared memory. A word's first bit is its highest. A *padded* word has `longest_code` bits.
class CanonicalCode {
 public:
  static constexpr u32 padded_words = 1U << longest_code;

  // Calls visit(symbol, length, word) for each symbol that has a length, between barriers. The lengths may
  // ask for more words than there are.
  template <class Visit>
  ZF_INLINE void assign(const u8* lengths, u32 symbols, const Visit& visit) {
    count(lengths, symbols);
    ZF_NO_UNROLL
    for (u32 first = 0; first < symbols; first += warp_size) {
      const u32 symbol = first + lane_index();
      const u32 length = symbol < symbols ? lengths[symbol] : 0;
      const u32 alike = lanes_matching(length);
      const u32 word = next_words_[length] + count_ones(alike & lanes_below());
      warp_barrier();
      if (bit_width(alike) == lane_index() + 1) next_words_[length] = word + 1;
      if (length != 0) visit(symbol, length, word);
      warp_barrier();
    }
  }

  // The padded words below this begin with a word of at most `length` bits.
  ZF_INLINE u32 limit(u32 length) const { return limits_[length]; }
  // How many words come before this one.
  ZF_INLINE u32 rank(u32 word, u32 length) const { return word + rank_offsets_[length]; }

 private:
  static constexpr u32 length_count = longest_code + 1;

  ZF_INLINE void count(const u8* lengths, u32 symbols) {
    const u32 length = lane_index();
    warp_barrier();
    if (length < length_count) next_words_[length] = 0;
    warp_barrier();
    ZF_NO_UNROLL
    for (u32 symbol = lane_index(); symbol < symbols; symbol += warp_size)
      atomic_increment(&next_words_[lengths[symbol]]);
    warp_barrier();
    const u32 words = length != 0 && length < length_count ? next_words_[length] : 0;
    const u32 padding = longest_code - length % length_count;
    const u32 limit = warp_inclusive_sum(words << padding);
    const u32 words_so_far = warp_inclusive_sum(words);
    if (length < length_count) {
      limits_[length] = limit;
      rank_offsets_[length] = words_so_far - (limit >> padding);
      next_words_[length] = (limit >> padding) - words;
    }
    warp_barrier();
  }

  alignas(unit_bytes) u32 limits_[length_count];
  u32 rank_offsets_[length_count];
  u32 next_words_[length_count];
};

}  // namespace zf::deflate
