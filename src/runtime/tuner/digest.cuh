// Hashes slices of memory, and overwrites them with poison.
#pragma once

#include "simt/scan.cuh"

namespace zf {

constexpr u64 poison = 0xd7d7d7d7d7d7d7d7;

// One to one for each place, so a single wrong word always changes a sum of these.
ZF_INLINE u64 hash_at(u64 place, u64 word) {
  constexpr u64 odd = 0x9e3779b97f4a7c15;
  word = (word + place * odd) * odd;
  word = (word ^ word >> 32) * odd;
  return word ^ word >> 29;
}

template <class Word>
ZF_INLINE u64 digest_words(Word* words, u32 first, u32 end) {
  u64 sum = 0;
  ZF_UNROLL_BY(4)
  for (u32 i = first + thread_index(); i < end; i += block_threads) {
    sum += hash_at(u64{block_column()} << 32 | i * sizeof(Word), words[i]);
    words[i] = static_cast<Word>(poison);
  }
  return sum;
}

// The table holds the sum's address, and then for each block an address that is aligned to a word, and a
// size.
ZF_INLINE void digest_slices(const u64* table) {
  u8* bytes = Argument{table[1 + 2 * block_column()]};
  const u32 size = table[2 + 2 * block_column()];
  const u32 words = size / sizeof(u64);
  const u64 sum = warp_inclusive_sum(digest_words(reinterpret_cast<u64*>(bytes), 0, words) +
                                     digest_words(bytes, words * sizeof(u64), size));
  if (lane_index() == warp_size - 1) atomic_add<u64>(Argument{table[0]}, sum);
}

}  // namespace zf
