// What the encoder and the decoder of the codec `huffman` share: a segment's model as a code.
#pragma once

#include "codecs/huffman/huffman.cuh"
#include "codecs/huffman/parts.cuh"
#include "codecs/segments/model.cuh"

namespace zf::huffman {

constexpr u32 most_width = (1 << width_bits) - 1;
constexpr u32 most_header_words = (header_bits + warp_size * most_width + 31) / 32;
constexpr u32 most_stream_words = most_header_words + stream_bytes * part_longest / 32;

// A block makes one, and each of its warps then has a share of the symbols.
class ByteCode {
 public:
  using Scratch = BuildHuffmanTable::Counts;

  // Holds one barrier.
  ZF_INLINE ByteCode(Scratch& scratch, const segments::Model& model) : weights_{model} {
    Block block(nullptr);
    own_ = BuildHuffmanTable::lay_out(block, scratch, weights_, part_longest, part_space);
    complete_ = !block.failed();
  }

  // The same in every thread.
  ZF_INLINE bool is_complete() const { return complete_; }

  // What a code exceeds its rank by, for the length that is this lane's index.
  ZF_INLINE u32 own_excess() const {
    return (own_.first_prefix << lane_index() >> prefix_bits) - own_.first_rank;
  }

  // A whole warp calls these.
  ZF_INLINE u32 length_of(u32 prefix) const { return last_lane_within(own_.first_prefix, prefix); }

  // Calls visit(symbol, length, rank) in every lane. A symbol with no code has a length above the longest.
  template <class Visit>
  ZF_INLINE void for_own_symbols(const Visit& visit) const {
    BuildHuffmanTable::for_own_ranks(weights_, part_longest, own_, visit);
  }

 private:
  struct ModelWeights {
    const segments::Model& model;

    ZF_INLINE static u32 slices() { return segments::alphabet / warp_size; }
    ZF_INLINE u32 in_slice(u32 slice) const { return model.weights[slice * warp_size + lane_index()]; }
  };

  ModelWeights weights_;
  BuildHuffmanTable::Length own_;
  bool complete_;
};

}  // namespace zf::huffman
