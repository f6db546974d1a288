// The encoder of the codec `huffman`. A warp passes over a stream's bytes twice: once to learn where each
// lane's bits go, and once to put them there in shared memory.
#pragma once

#include "codecs/huffman/byte_code.cuh"
#include "codecs/prefix_code.cuh"
#include "codecs/segments/encode.cuh"

namespace zf::huffman {

class PartEncoder {
 public:
  static constexpr char letter = segments::huffman_letter;

  struct Table {
    u32 codes[segments::alphabet];  // in the highest bits, with the length in the lowest
  };
  struct Scratch {
    PrefixCode<segments::alphabet>::Shared search;
    u8 lengths[segments::alphabet];
    ByteCode::Scratch code;
  };
  struct Workspace {
    u32 words[most_stream_words + 1];
  };

  ZF_INLINE static void build(Table& table, Scratch& scratch, segments::Model& model, const u32* counts,
                              u32 total) {
    if (warp_index() == 0) {
      PrefixCode<segments::alphabet>::lengths_for(scratch.search, counts, segments::alphabet, part_longest,
                                                  scratch.lengths);
    }
    barrier();
    for (u32 symbol = thread_index(); symbol < segments::alphabet; symbol += block_threads) {
      const u32 length = counts[symbol] == total ? 0 : scratch.lengths[symbol];
      model.weights[symbol] = counts[symbol] == 0 ? 0 : part_longest + 1 - length;
    }
    barrier();
    const ByteCode code(scratch.code, model);
    code.for_own_symbols([&](u32 symbol, u32 length, u32 rank) {
      table.codes[symbol] = at_top(rank + shuffle(code.own_excess(), length), length) | length;
    });
  }

  ZF_INLINE static Range encode(const Table& table, Workspace& workspace, const u8* bytes, u32 count,
                                u32* room, u32 limit) {
    u32 size = 0;
    ZF_NO_UNROLL
    for (u32 done = 0; done < count; done += stream_bytes) {
      prefetch(bytes + lesser(done + stream_bytes + lane_index() * far_line_bytes, count - 1));
      const u32 words =
          encode_stream(table, workspace.words, bytes + done, lesser(count - done, stream_bytes));
      if (size + words >= limit) return {};
      ZF_UNROLL_BY(4)
      for (u32 word = lane_index(); word < words; word += warp_size)
        store(room + size + word, workspace.words[word]);
      size += words;
    }
    return {0, size};
  }

 private:
  // The lengths of all a lane's codes fit here, so whole entries can be added.
  static constexpr u32 length_mask = 1023;
  static_assert(stream_bytes / warp_size * part_longest <= length_mask);

  // Adds bits, highest first, to words that began as zeros. Lanes share the words at which they meet.
  class LaneWriter {
   public:
    ZF_INLINE LaneWriter(u32* words, u32 position) : words_(words), position_(position) {}

    // The field is in the highest bits.
    ZF_INLINE void push(u32 field, u32 width) {
      pending_ |= funnel_right(field, 0, position_);
      const u32 next = position_ + width;
      if ((next ^ position_) >= 32) {
        atomic_or(words_ + position_ / 32, pending_);
        pending_ = funnel_right(0, field, position_);
      }
      position_ = next;
    }

    ZF_INLINE void finish() { atomic_or(words_ + position_ / 32, pending_); }

   private:
    u32* words_;
    u32 position_;
    u32 pending_ = 0;
  };

  // The width is below 32.
  ZF_INLINE static u32 at_top(u32 field, u32 width) { return funnel_right(0, field, width); }

  // Calls visit(first, second) for the entries of this lane's bytes, two at a time. One that is missing is 0.
  template <class Visit>
  ZF_INLINE static void for_own_pairs(const Table& table, const u8* bytes, u32 count, const Visit& visit) {
    constexpr u32 together = 8;
    u32 byte = lane_index();
    ZF_NO_UNROLL
    for (; byte + (together - 1) * warp_size < count; byte += together * warp_size) {
      const u8* first = bytes + byte;
      u32 entries[together];
      ZF_UNROLL
      for (u32 k = 0; k < together; ++k) entries[k] = table.codes[load(first + k * warp_size)];
      ZF_UNROLL
      for (u32 k = 0; k < together; k += 2) visit(entries[k], entries[k + 1]);
    }
    ZF_NO_UNROLL
    for (; byte < count; byte += warp_size) visit(table.codes[load(bytes + byte)], 0);
  }

  ZF_INLINE static void put_field(u32* words, u32 position, u32 field, u32 width) {
    LaneWriter writer(words, position);
    writer.push(at_top(field, width), width);
    writer.finish();
  }

  // Returns its number of words.
  ZF_INLINE static u32 encode_stream(const Table& table, u32* words, const u8* bytes, u32 count) {
    const u32 lane = lane_index();
    const u32 lanes = lesser(count, warp_size);
    u32 bits = 0;
    for_own_pairs(table, bytes, count, [&](u32 first, u32 second) { bits += first + second; });
    bits &= length_mask;
    const u32 least = warp_least(lane < lanes ? bits : ~0U);
    const u32 width = bit_width(warp_greatest(bits) - least);
    const u32 end = header_bits + lanes * width + warp_inclusive_sum(bits);
    const u32 size = (shuffle(end, warp_size - 1) + 31) / 32;

    for (u32 word = lane; word <= size; word += warp_size) words[word] = 0;
    warp_barrier();
    if (lane == 0) put_field(words, 0, least << width_bits | width, header_bits);
    if (lane < lanes) put_field(words, header_bits + lane * width, bits - least, width);
    LaneWriter writer(words, end - bits);
    for_own_pairs(table, bytes, count, [&](u32 first, u32 second) {
      writer.push((first | funnel_right(second, 0, first)) & ~length_mask, (first + second) & length_mask);
    });
    writer.finish();
    warp_barrier();
    return size;
  }
};

using ChunkEncoder = segments::Encoder<PartEncoder>;

}  // namespace zf::huffman
