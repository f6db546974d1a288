// The decoder of the codec `huffman`. A warp takes a part's streams in turn through shared memory.
#pragma once

#include "codecs/huffman/byte_code.cuh"
#include "codecs/segments/decode.cuh"

namespace zf::huffman {

class PartDecoder {
 public:
  static constexpr char letter = segments::huffman_letter;

  // For any next `part_longest` bits, since the code is complete: the byte, and below it the code's length.
  struct Table {
    alignas(4) u16 entries[part_space];
  };
  struct Scratch {
    ByteCode::Scratch code;
    u8 by_rank[segments::alphabet];
  };
  // With room for a damaged lane to go on from the stream's end.
  struct Workspace {
    u32 words[most_stream_words + stream_bytes / warp_size * part_longest / 32 + 2];
  };

  ZF_INLINE static bool build(Table& table, Scratch& scratch, const segments::Model& model) {
    const ByteCode code(scratch.code, model);
    if (!code.is_complete()) return false;
    code.for_own_symbols([&](u32 symbol, u32 length, u32 rank) {
      if (length <= part_longest) scratch.by_rank[rank] = symbol;
    });
    barrier();
    static_assert(part_space == 2 * prefix_count);
    ZF_UNROLL_BY(4)
    for (u32 prefix = thread_index(); prefix < prefix_count; prefix += block_threads) {
      const u32 length = code.length_of(prefix);
      const u32 rank = (prefix << length >> prefix_bits) - shuffle(code.own_excess(), length);
      const u32 first = scratch.by_rank[rank];
      const u32 second = length == part_longest ? scratch.by_rank[rank + 1] : first;
      table.entries[2 * prefix] = first << 8 | length;
      table.entries[2 * prefix + 1] = second << 8 | length;
    }
    return true;
  }

  ZF_INLINE static bool decode(const Table& table, Workspace& workspace, segments::Words streams, u32 size,
                               u8* out, u32 count) {
    bool sound = true;
    ZF_NO_UNROLL
    for (u32 done = 0; done < count; done += stream_bytes) {
      const u32 symbols = lesser(count - done, stream_bytes);
      const Stream stream = stage_stream(workspace.words, streams, size, lesser(symbols, warp_size));
      if (stream.words == 0) return false;
      LaneReader reader(table, workspace.words, stream.lane_bits.begin);
      reader.decode(out + done, symbols);
      sound &= reader.position() == stream.lane_bits.end;
      streams = streams.from(stream.words);
      size -= stream.words;
    }
    return sound && size == 0;
  }

 private:
  struct Stream {
    u32 words = 0;
    Range lane_bits;
  };

  // Keeps the two words that hold its next 32 bits, which are enough for two codes.
  class LaneReader {
   public:
    ZF_INLINE LaneReader(const Table& table, u32* words, u32 position)
        : table_(table),
          words_(words),
          byte_(position / 32 * 4),
          high_(word_at(words, byte_)),
          low_(word_at(words, byte_ + 4)),
          bit_(position) {}

    ZF_INLINE u32 position() const { return 8 * byte_ + bit_ % 32; }

    // This lane's bytes among `count`.
    ZF_INLINE void decode(u8* out, u32 count) {
      constexpr u32 round_bytes = 16 * warp_size;
      u8* own = out + lane_index();
      ZF_NO_UNROLL
      for (u32 round = 0; round < count / round_bytes; ++round, own += round_bytes) {
        ZF_UNROLL
        for (u32 k = 0; k < round_bytes; k += 2 * warp_size) take<2>(own + k);
      }
      ZF_NO_UNROLL
      for (u32 k = 0; k + lane_index() < count % round_bytes; k += warp_size) take<1>(own + k);
    }

   private:
    // Shifts heed only five bits, so whole entries serve as lengths.
    template <u32 Codes>
    ZF_INLINE void take(u8* out) {
      const u32 before = bit_;
      u32 bits = funnel_left(low_, high_, bit_);
      ZF_UNROLL
      for (u32 k = 0; k < Codes; ++k) {
        const u32 entry = table_.entries[bits >> (32 - part_longest)];
        store_low_byte(out + k * warp_size, entry >> 8);
        bits = funnel_left(0, bits, entry);
        bit_ += entry;
      }
      if (((bit_ ^ before) & 32) != 0) {
        byte_ += 4;
        high_ = low_;
        low_ = word_at(words_, byte_ + 4);
      }
    }

    const Table& table_;
    u32* words_;
    u32 byte_;  // of the high word
    u32 high_;
    u32 low_;
    u32 bit_;  // only its lowest byte counts
  };

  // Copies the first stream. That has no words if it claims more than are `left`, or than any stream has.
  ZF_INLINE static Stream stage_stream(u32* words, segments::Words streams, u32 left, u32 lanes) {
    static_assert(most_header_words < warp_size);
    const u32 lane = lane_index();
    warp_barrier();
    words[lane] = lane < left ? streams[lane] : 0;
    warp_barrier();
    const Range bits = own_bits(words, lanes);
    const u32 size = (shuffle(bits.end, warp_size - 1) + 31) / 32;
    if (size > lesser(left, most_stream_words)) return {};

    // The next stream arrives while this one decodes.
    streams.prefetch_word(lesser(size + lane * (far_line_bytes / 4), left));
    ZF_UNROLL_BY(4)
    for (u32 word = warp_size + lane; word < size; word += warp_size) words[word] = streams[word];
    warp_barrier();
    return {size, bits};
  }
};

using ChunkDecoder = segments::Decoder<PartDecoder>;

}  // namespace zf::huffman
