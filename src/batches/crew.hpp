// How many of a GPU's blocks each chunk of a batch gets, and the scratch that they take. Few chunks would
// leave most of a card idle, so they are shared where the coder can do that.
#pragma once

#include "batches/sizes.hpp"
#include "codecs/byte_codec.hpp"
#include "compiler/limits.hpp"

namespace zipflow::detail {

// What a chunk of this size takes with one block, which is the least.
u64 scratch_for(const DeviceCoder& coder, u64 input_size);

class Crew {
 public:
  // There is at least one chunk. An encoder gets several blocks for each only if all then fit one wave.
  Crew(const DeviceCoder& coder, const SizedChunks& chunks, const CardLimits& limits, u64 scratch_limit);

  u32 blocks() const { return blocks_; }
  bool has_scratch() const { return coder_.scratch_bytes != nullptr; }
  u64 scratch_bytes(u64 input_size) const;

  // For relay.cuh. The boards of all chunks come on top of their scratch.
  u32 block_scratch_bytes() const;
  u32 board_words() const { return board_words_; }
  u64 boards_bytes() const { return blocks_ == 1 ? 0 : chunks_ * board_words_ * sizeof(u64); }

 private:
  const DeviceCoder& coder_;
  u64 chunks_;
  u32 blocks_ = 1;
  u32 board_words_ = 0;
};

}  // namespace zipflow::detail
