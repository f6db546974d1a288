// The decoder of the codec `huffman`. A warp takes a part's streams in turn through shared memory.
#pragma once

#include "codecs/huffman/byte_code.cuh"
#include "codecs/segments/decode.cuh"

namespace zf::huffman {

class PartDecoder {
 public:
  static constexpr char letter = segments::huffman_letter;

  // The code is complete, so any bits have a rank, and any rank a byte.
  struct Table {
    huffman::Table codes;
    u8 by_rank[segments::alphabet];
  };
  using Scratch = ByteCode::Scratch;
  struct Workspace {
    u32 words[most_stream_words + overrun_words];
    u16 ranks[stream_bytes];
  };

  ZF_INLINE static bool build(Table& table, Scratch& scratch, const segments::Model& model) {
    const ByteCode code(scratch, model);
    if (!code.is_complete()) return false;
    ZF_UNROLL_BY(4)
    for (u32 prefix = thread_index(); prefix < prefix_count; prefix += block_threads)
      table.codes.lengths[prefix] = code.length_of(prefix);
    if (thread_index() < warp_size) table.codes.rank_offsets[lane_index()] = 0 - code.own_excess();
    code.for_own_symbols([&](u32 symbol, u32 length, u32 rank) {
      if (length <= part_longest) table.by_rank[rank] = symbol;
    });
    return true;
  }

  ZF_INLINE static bool decode(const Table& table, Workspace& workspace, segments::Words streams, u32 size,
                               u8* out, u32 count) {
    ZF_NO_UNROLL
    for (u32 done = 0; done < count; done += stream_bytes) {
      const u32 symbols = lesser(count - done, stream_bytes);
      const u32 lanes = lesser(symbols, warp_size);
      const u32 words = stage_stream(workspace.words, streams, size, lanes);
      if (words == 0) return false;
      if (ballot(!decode_ranks(table.codes, workspace.words, words, lanes, symbols, workspace.ranks)) != 0)
        return false;
      // A lane looks up the ranks that it decoded itself.
      ZF_UNROLL_BY(8)
      for (u32 k = lane_index(); k < symbols; k += warp_size)
        store_low_byte(out + done + k, table.by_rank[workspace.ranks[k]]);
      streams = streams.from(words);
      size -= words;
    }
    return size == 0;
  }

 private:
  // Copies the first stream, and returns its number of words: 0 if that is more than are `left`, or than any
  // stream has.
  ZF_INLINE static u32 stage_stream(u32* words, segments::Words streams, u32 left, u32 lanes) {
    static_assert(most_header_words < warp_size);
    const u32 lane = lane_index();
    warp_barrier();
    words[lane] = lane < left ? streams[lane] : 0;
    warp_barrier();
    const u32 width = highest(words[0], header_bits) & low_mask(width_bits);
    const u32 bits =
        highest(words[0], least_bits) + highest(window_at(words, header_bits + lane * width), width);
    const u32 size = (header_bits + warp_sum(lane < lanes ? width + bits : 0) + 31) / 32;
    if (size > lesser(left, most_stream_words)) return 0;

    // The next stream arrives while this one decodes.
    streams.prefetch_word(lesser(size + lane * (far_line_bytes / 4), left));
    ZF_UNROLL_BY(4)
    for (u32 word = warp_size + lane; word < size; word += warp_size) words[word] = streams[word];
    warp_barrier();
    return size;
  }
};

using ChunkDecoder = segments::Decoder<PartDecoder>;

}  // namespace zf::huffman
