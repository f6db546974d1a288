// Decodes the streams of spec.md. One block turns a code's weights into a table, and a warp decodes a stream
// to ranks. Looking up a rank's symbol is left to the caller, off the chain of steps that wait for each
// other.
#pragma once

#include "codecs/weights.cuh"

namespace zf {
namespace huffman {

constexpr u32 prefix_bits = 10;
constexpr u32 prefix_count = 1 << prefix_bits;
constexpr u32 max_length = 20;
constexpr u32 least_bits = 12;
constexpr u32 width_bits = 4;
constexpr u32 header_bits = least_bits + width_bits;
constexpr u32 max_words = (header_bits + warp_size * least_bits + 2048 * max_length + 31) / 32;
// A lane loads the bits for this many codes at once.
constexpr u32 batch = 8;
// How far a damaged lane can read past the end of its stream.
constexpr u32 overrun_words = (128 + batch) * max_length / 32 + 3;

// In global memory it is followed by the symbol of each rank, and then by `prefix_count` zeros for the ranks
// that a last prefix leaves unused. A prefix that no code has takes no bits, so its lane falls short.
struct alignas(unit_bytes) Table {
  u8 lengths[prefix_count];
  u16 rank_offsets[32];  // added to a code of each length
};

ZF_INLINE u32 window_at(const u32* words, u32 position) {
  return funnel_left(words[position / 32 + 1], words[position / 32], position);
}

ZF_INLINE u32 highest(u32 window, u32 bits) { return funnel_left(window, 0, bits); }

// Where this lane's codes lie, by the header of a stream of `lanes` lanes. Later lanes have none, at its end.
ZF_INLINE Range own_bits(const u32* words, u32 lanes) {
  const u32 lane = lane_index();
  const u32 width = highest(words[0], header_bits) & low_mask(width_bits);
  const u32 stated =
      highest(words[0], least_bits) + highest(window_at(words, header_bits + lane * width), width);
  const u32 bits = lane < lanes ? stated : 0;
  const u32 end = header_bits + lanes * width + warp_inclusive_sum(bits);
  return {end - bits, end};
}

// A code waits only for the load of the length before it. The ranks come last, since a warp issues in order.
template <u32 Count>
ZF_INLINE void decode_batch(const Table& table, const u32* words, u32& position, u16* ranks, u32 stride) {
  constexpr u32 size = (Count * max_length + 31) / 32;
  u32 window[size + 1] = {};
  ZF_UNROLL
  for (u32 j = 0; j < size; ++j) window[j] = window_at(words + j, position);
  u32 lengths[Count];
  u32 codes[Count];
  ZF_UNROLL
  for (u32 k = 0; k < Count; ++k) {
    lengths[k] = table.lengths[window[0] >> (32 - prefix_bits)];
    codes[k] = highest(window[0], lengths[k]);
    ZF_UNROLL
    for (u32 j = 0; 32 * j < (Count - 1 - k) * max_length; ++j)
      window[j] = funnel_left(window[j + 1], window[j], lengths[k]);
    position += lengths[k];
  }
  ZF_UNROLL
  for (u32 k = 0; k < Count; ++k) codes[k] += table.rank_offsets[lengths[k]];
  ZF_UNROLL
  for (u32 k = 0; k < Count; ++k) ranks[k * stride] = codes[k];
}

// A whole warp calls this, with the table and the stream's `size` words in shared memory. Each lane returns
// whether its part was sound.
ZF_INLINE bool decode_ranks(const Table& table, const u32* words, u32 size, u32 lanes, u32 count,
                            u16* ranks) {
  const u32 lane = lane_index();
  const auto [begin, end] = own_bits(words, lanes);
  if (lane >= lanes) return true;
  if (end > 32 * size) return false;

  u32 position = begin;
  u32 i = lane;
  ZF_NO_UNROLL
  for (; i + (batch - 1) * lanes < count; i += batch * lanes)
    decode_batch<batch>(table, words, position, ranks + i, lanes);
  ZF_NO_UNROLL
  for (; i < count; i += lanes) decode_batch<1>(table, words, position, ranks + i, lanes);
  return position == end && (lane + 1 < lanes || (end + 31) / 32 == size);
}

}  // namespace huffman

// A counting sort by length. Each warp takes adjacent slices of the alphabet, and each lane keeps the count
// of one length. A damaged code still gives a table that is safe to decode with.
struct BuildHuffmanTable {
  // Lengths that stand for a weight that is too large, and for a symbol that has no code.
  static constexpr u32 impossible = warp_size - 2;
  static constexpr u32 absent = warp_size - 1;

  using Counts = u32[block_warps][warp_size];

  struct Shared {
    Weights::Shared weights;
    Counts counts;
  };

  // A lane's share of the code: all that has its length.
  struct Length {
    u32 first_prefix;
    u32 first_rank;
    u32 next_rank;  // for this warp's symbols
  };

  // The lanes whose `length` is this lane's index.
  ZF_INLINE static u32 holders_of_own(u32 length) {
    u32 lanes = ~0U;
    ZF_UNROLL
    for (u32 bit = 1; bit < warp_size; bit *= 2)
      lanes &= ballot((length & bit) != 0) ^ ((lane_index() & bit) != 0 ? 0 : ~0U);
    return lanes;
  }

  // Calls visit(symbol, its length) for the warp's slices, in order.
  template <class Slices, class Visit>
  ZF_INLINE static void for_own_slices(const Slices& weights, u32 longest, const Visit& visit) {
    const u32 each = (weights.slices() + block_warps - 1) / block_warps;
    const u32 first = warp_index() * each;
    const u32 end = lesser(first + each, weights.slices());
    ZF_UNROLL_BY(4)
    for (u32 slice = first; slice < end; ++slice) {
      const u32 weight = weights.in_slice(slice);
      const u32 length = weight == 0 ? absent : lesser(longest + 1 - weight, impossible);
      visit(slice * warp_size + lane_index(), length);
    }
  }

  // Fails the block unless the codes fit, and take `space`.
  template <class Slices>
  ZF_INLINE static Length lay_out(Block& block, Counts& counts, const Slices& weights, u32 longest,
                                  u32 space) {
    const u32 length = lane_index();
    const u32 warp = warp_index();
    counts[warp][length] = 0;
    warp_barrier();
    for_own_slices(weights, longest, [&](u32, u32 found) { atomic_increment(&counts[warp][found]); });
    barrier();
    u32 before = 0;
    u32 count = 0;
    ZF_UNROLL
    for (u32 other = 0; other < block_warps; ++other) {
      if (other < warp) before += counts[other][length];
      count += counts[other][length];
    }
    if (length == absent) count = 0;
    const u32 prefixes = ((count << huffman::prefix_bits) + low_mask(length)) >> length;
    const u32 first_prefix = warp_inclusive_sum(prefixes) - prefixes;
    const u32 first_rank = warp_inclusive_sum(count) - count;
    const u32 taken = warp_inclusive_sum(count << (longest - lesser(length, longest)));
    const bool valid = length == absent
                           ? first_prefix <= huffman::prefix_count && taken == space && taken != 0
                           : length <= longest || count == 0;
    block.require(ballot(!valid) == 0);
    return {first_prefix, first_rank, first_rank + before};
  }

  // Calls visit(symbol, its length, its rank) for the warp's slices.
  template <class Slices, class Visit>
  ZF_INLINE static void for_own_ranks(const Slices& weights, u32 longest, Length own, const Visit& visit) {
    for_own_slices(weights, longest, [&](u32 symbol, u32 length) {
      const u32 holders = holders_of_own(length);
      const u32 rank = shuffle(own.next_rank, length) + count_ones(shuffle(holders, length) & lanes_below());
      visit(symbol, length, rank);
      own.next_rank += count_ones(holders);
    });
  }

  ZF_INLINE static void make(Block& block, Tile, Shared& shared, huffman::Table* table, const u8* packed,
                             u32 size, u32 alphabet, u32 longest, u32 space) {
    const Weights weights(block, shared.weights, packed, size, alphabet);
    Length own = block.failed() ? Length{} : lay_out(block, shared.counts, weights, longest, space);
    if (block.failed()) own = {};
    for (u32 prefix = thread_index(); prefix < huffman::prefix_count; prefix += block_threads) {
      const u32 length = last_lane_within(own.first_prefix, prefix);
      store_low_byte(table->lengths + prefix, length == absent ? 0 : length);
    }
    if (const u32 length = thread_index(); length < warp_size) {
      const u32 first_code = own.first_prefix << length >> huffman::prefix_bits;
      store(table->rank_offsets + length, static_cast<u16>(own.first_rank - first_code));
    }
    if (block.stop()) return;

    auto* by_rank = reinterpret_cast<u16*>(table + 1);
    const u32 ranks = shuffle(own.first_rank, absent);
    for (u32 k = thread_index(); k < huffman::prefix_count; k += block_threads)
      store(by_rank + ranks + k, u16{0});
    for_own_ranks(weights, longest, own, [&](u32 symbol, u32 length, u32 rank) {
      if (length != absent) store(by_rank + rank, static_cast<u16>(symbol));
    });
  }
};

}  // namespace zf
