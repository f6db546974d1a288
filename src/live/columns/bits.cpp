#include "live/columns/bits.hpp"

#include <numeric>

#include "codecs/bits.hpp"

namespace zipflow::detail {
namespace {

constexpr u64 word_bits = 64;
// Fewer are not worth a thread.
constexpr u64 counted_bits_per_task = 4 * mebibyte;

// At most eight.
u8 take_bits(BitStretch& bits, u64 most) {
  const u64 count = std::min(most, bits.length);
  const u64 first = bits.first;
  bits = bits.within(count, bits.length);
  if (bits.bitmap == nullptr) return low_mask(count);
  u32 pair = bits.bitmap[first / 8];
  if (first % 8 + count > 8) pair |= u32{bits.bitmap[first / 8 + 1]} << 8;
  return pair >> first % 8 & low_mask(count);
}

// It reads the byte of the bit after the word, so the stretch must be longer than one.
u64 take_word(BitStretch& bits) {
  const u64 word = bits.bitmap == nullptr ? ~u64{0} : bits_at<u64>(bits.bitmap, bits.first);
  bits.first += word_bits;
  bits.length -= word_bits;
  return word;
}

u64 zeros_in(BitStretch bits) {
  u64 zeros = bits.length;
  while (bits.length > word_bits) zeros -= std::popcount(take_word(bits));
  while (bits.length > 0) zeros -= std::popcount(take_bits(bits, 8));
  return zeros;
}

}  // namespace

void append_bits(BitStretch bits, u8* out, u64 written) {
  out += written / 8;
  if (written % 8 != 0 && bits.length > 0) *out++ |= take_bits(bits, 8 - written % 8) << written % 8;
  for (; bits.length > word_bits; out += sizeof(u64)) store_at(out, take_word(bits));
  while (bits.length > 0) *out++ = take_bits(bits, 8);
}

u64 count_zeros(std::span<const BitStretch> stretches, ThreadPool& pool) {
  std::vector<BitStretch> pieces;
  u64 total = 0;
  for (const BitStretch& bits : stretches) {
    for (u64 done = 0; done < bits.length; done += counted_bits_per_task)
      pieces.push_back(bits.within(done, counted_bits_per_task));
    total += bits.length;
  }
  std::vector<u64> zeros(divide_up(total, counted_bits_per_task));
  pool.run(zeros.size(), [&](std::size_t task) {
    for (std::size_t i = task; i < pieces.size(); i += zeros.size()) zeros[task] += zeros_in(pieces[i]);
  });
  return std::accumulate(zeros.begin(), zeros.end(), u64{0});
}

}  // namespace zipflow::detail
