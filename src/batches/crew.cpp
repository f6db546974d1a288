#include "batches/crew.hpp"

namespace zipflow::detail {
namespace {

constexpr u64 scratch_alignment = 256;

// Every block finds its own way through its chunk, so one chunk gets no more than can run at once.
u64 decoder_blocks(const DeviceCoder& coder, const SizedChunks& chunks, const CardLimits& limits) {
  constexpr u64 blocks_in_a_processor = 8;
  constexpr u64 turns_for_balance = 4;
  const u64 at_once = limits.processors * blocks_in_a_processor;
  const u64 portions = divide_up(chunks.sizes.longest_output, coder.portion_bytes);
  return std::min({turns_for_balance * at_once / chunks.all.size(), at_once, portions});
}

// A block takes portions until none is left, so more blocks than can run at once would only cost scratch.
u64 encoder_blocks(const DeviceCoder& coder, const SizedChunks& chunks, const CardLimits& limits) {
  const u64 at_once = u64{limits.processors} * std::min(limits.blocks, limits.threads / coder.threads);
  return zf::relay_blocks(chunks.sizes.longest_input, at_once / chunks.all.size());
}

}  // namespace

u64 scratch_for(const DeviceCoder& coder, u64 input_size) {
  return coder.scratch_bytes == nullptr ? 0 : align_up(coder.scratch_bytes(input_size), scratch_alignment);
}

Crew::Crew(const DeviceCoder& coder, const SizedChunks& chunks, const CardLimits& limits, u64 scratch_limit)
    : coder_(coder), chunks_(chunks.all.size()) {
  u64 blocks = 1;
  if (coder.relay_scratch_bytes != 0) {
    board_words_ = 1 + zf::relay_portions(chunks.sizes.longest_input);
    const u64 share = scratch_limit / chunks_;
    const u64 affordable = (share - std::min(share, board_words_ * sizeof(u64))) / block_scratch_bytes();
    blocks = std::min(encoder_blocks(coder, chunks, limits), affordable);
  } else if (coder.portion_bytes != 0) {
    blocks = decoder_blocks(coder, chunks, limits);
  }
  blocks_ = std::max<u64>(blocks, 1);
}

u64 Crew::scratch_bytes(u64 input_size) const {
  const u64 blocks = coder_.relay_scratch_bytes == 0 ? 1 : zf::relay_blocks(input_size, blocks_);
  return blocks == 1 ? scratch_for(coder_, input_size) : blocks * block_scratch_bytes();
}

u32 Crew::block_scratch_bytes() const { return align_up(coder_.relay_scratch_bytes, scratch_alignment); }

}  // namespace zipflow::detail
