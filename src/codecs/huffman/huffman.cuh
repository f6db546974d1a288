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
// How far a damaged lane can read past the end of its stream.
constexpr u32 overrun_words = 128 * max_length / 32 + 3;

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

// A whole warp calls this, with the table and the stream's `size` words in shared memory. Each lane returns
// whether its part was sound.
ZF_INLINE bool decode_ranks(const Table& table, const u32* words, u32 size, u32 lanes, u32 count,
                            u16* ranks) {
  const u32 lane = thread_index() % warp_size;
  const u32 header = highest(words[0], header_bits);
  const u32 width = header & low_mask(width_bits);
  const u32 bits = (header >> width_bits) + highest(window_at(words, header_bits + lane * width), width);
  const u32 end = header_bits + lanes * width + warp_inclusive_sum(bits);
  if (lane >= lanes) return true;
  if (end > 32 * size) return false;

  // The next words wait in registers, so a step depends on one load and not two.
  u32 position = end - bits;
  const u32* next = words + position / 32 + 2;
  u32 high = next[-2];
  u32 low = next[-1];
  ZF_UNROLL_BY(4)
  for (u32 i = lane; i < count; i += lanes) {
    const u32 window = funnel_left(low, high, position);
    const u32 ahead = *next;
    const u32 length = table.lengths[window >> (32 - prefix_bits)];
    if (position % 32 + length >= 32) {
      high = low;
      low = ahead;
      ++next;
    }
    position += length;
    ranks[i] = highest(window, length) + table.rank_offsets[length];
  }
  return position == end && (lane + 1 < lanes || (end + 31) / 32 == size);
}

}  // namespace huffman

// A counting sort by length, in which each thread takes adjacent groups of symbols. A damaged code still
// gives a table that is safe to decode with.
struct BuildHuffmanTable {
  static constexpr u32 length_count = huffman::max_length + 1;

  struct Shared {
    Weights::Shared weights;
    u16 places[length_count * block_threads];  // a thread's count of each length, then its first rank
    u32 first_ranks[length_count + 1];
    u32 first_prefixes[warp_size];
  };

  template <class Visit>
  ZF_INLINE static void for_own_symbols(const Weights& weights, const Visit& visit) {
    const u32 each = (weights.groups() + block_threads - 1) / block_threads;
    const u32 end = lesser((thread_index() + 1) * each, weights.groups());
    for (u32 group = thread_index() * each; group < end; ++group) weights.for_each(group, visit);
  }

  ZF_INLINE static u16& place_of(Shared& shared, u32 length) {
    return shared.places[length * block_threads + thread_index()];
  }

  // False if a weight is too large.
  ZF_INLINE static bool find_ranks(Shared& shared, const Weights& weights, u32 longest) {
    for (u32 length = 0; length < length_count; ++length) place_of(shared, length) = 0;
    bool valid = true;
    for_own_symbols(weights, [&](u32, u32 weight) {
      valid &= weight <= longest + 1;
      ++place_of(shared, lesser(longest + 1 - weight, longest));
    });
    barrier();
    const u32 used = shared.weights.scan.over_tile(
        length_count * block_threads, 0, [&](u32 i) -> u32 { return shared.places[i]; },
        [&](u32 i, u32 rank, u32) {
          shared.places[i] = rank;
          if (i % block_threads == 0) shared.first_ranks[i / block_threads] = rank;
        });
    if (thread_index() == 0) shared.first_ranks[length_count] = used;
    return !barrier_any(!valid);
  }

  // A lane for each length. False unless the codes fit, and take `space`.
  ZF_INLINE static bool find_prefixes(Shared& shared, huffman::Table* table, u32 longest, u32 space) {
    bool valid = true;
    if (const u32 length = thread_index(); length < warp_size) {
      const u32 count = length <= longest ? shared.first_ranks[length + 1] - shared.first_ranks[length] : 0;
      const u32 prefixes = ((count << huffman::prefix_bits) + low_mask(length)) >> length;
      const u32 first = shared.first_prefixes[length] = warp_inclusive_sum(prefixes) - prefixes;
      const u32 taken = warp_inclusive_sum(count << (longest - lesser(length, longest)));
      valid = length + 1 < warp_size || (first <= huffman::prefix_count && taken == space && taken != 0);
      const u32 offset =
          count == 0 ? 0 : shared.first_ranks[length] - (first << length >> huffman::prefix_bits);
      store(table->rank_offsets + length, static_cast<u16>(offset));
    }
    return !barrier_any(!valid);
  }

  ZF_INLINE static u8 length_of(const Shared& shared, u32 prefix) {
    u32 length = 0;
    ZF_UNROLL
    for (u32 stride = warp_size / 2; stride > 0; stride /= 2) {
      if (shared.first_prefixes[length + stride] <= prefix) length += stride;
    }
    return length < length_count ? length : 0;
  }

  ZF_INLINE static void make(Block& block, Tile, Shared& shared, huffman::Table* table, const u8* packed,
                             u32 size, u32 alphabet, u32 longest, u32 space) {
    const Weights weights(block, shared.weights, packed, size, alphabet);
    if (!block.failed())
      block.require(find_ranks(shared, weights, longest) && find_prefixes(shared, table, longest, space));
    for (u32 prefix = thread_index(); prefix < huffman::prefix_count; prefix += block_threads)
      store(table->lengths + prefix, block.failed() ? u8{0} : length_of(shared, prefix));

    auto* by_rank = reinterpret_cast<u16*>(table + 1);
    if (block.stop()) {
      if (thread_index() == 0) store(table->rank_offsets, u16{0});
      return;
    }
    for (u32 k = thread_index(); k < huffman::prefix_count; k += block_threads)
      store(by_rank + shared.first_ranks[length_count] + k, u16{0});
    for_own_symbols(weights, [&](u32 symbol, u32 weight) {
      store(by_rank + place_of(shared, longest + 1 - weight)++, static_cast<u16>(symbol));
    });
  }
};

}  // namespace zf
