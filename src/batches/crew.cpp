#include "batches/crew.hpp"

namespace zipflow::detail {
namespace {

constexpr u64 scratch_alignment = 256;
// Each of a decoder's blocks finds its own way through its chunk, so a team is no larger than can run at
// once.
constexpr u64 decoders_in_a_processor = 8;
constexpr u64 decoder_turns = 4;
// A shared chunk has more than one portion, and its board has a word for each and one more.
constexpr u64 most_board_bytes_a_portion = 3 * sizeof(u64);

u64 relay_scratch_for(const DeviceCoder& coder) {
  return align_up(coder.relay_scratch_bytes, scratch_alignment);
}

}  // namespace

u64 scratch_for(const DeviceCoder& coder, u64 input_size) {
  return coder.scratch_bytes == nullptr ? 0 : align_up(coder.scratch_bytes(input_size), scratch_alignment);
}

Crew::Crew(const DeviceCoder& coder, const SizedChunks& chunks, const CardLimits& limits, u64 scratch_limit)
    : coder_(coder), scratch_limit_(scratch_limit) {
  if (coder.portion_bytes == 0) return;
  const BatchSizes& sizes = chunks.sizes;
  if (is_relay()) {
    const u64 boards = most_board_bytes_a_portion * divide_up(sizes.total_input, coder.portion_bytes);
    scratch_limit -= std::min(scratch_limit, boards);
    // A block takes portions until none is left, so more than can run at once would only cost scratch.
    const u64 at_once = u64{limits.processors} * std::min(limits.blocks, limits.threads / coder.threads);
    most_blocks_ = std::clamp<u64>(scratch_limit / relay_scratch_for(coder), 1, at_once);
    block_share_ = std::max<u64>(sizes.total_input / most_blocks_, 1);
  } else {
    most_blocks_ = limits.processors * decoders_in_a_processor;
    const u64 shares = decoder_turns * most_blocks_;
    block_share_ = std::max<u64>(sizes.total_output / shares, 1);
    // So many chunks keep the card full by themselves, unless one takes far longer than the rest together.
    if (chunks.all.size() >= shares && sizes.longest_output <= 2 * sizes.total_output / most_blocks_) return;
  }
  const u64 least = std::max<u64>(2 * block_share_ - block_share_ / 2, coder.portion_bytes + 1);
  if (most_blocks_ == 1 || least > (is_relay() ? sizes.longest_input : sizes.longest_output)) return;
  least_shared_ = least;
  scratch_limit_ = scratch_limit;
}

// A block for each share, rounded to the nearest.
Crew::Team Crew::team_to_share(u64 raw_bytes) const {
  const u64 portions = divide_up(raw_bytes, coder_.portion_bytes);
  const u32 blocks = std::min({(raw_bytes + block_share_ / 2) / block_share_, portions, most_blocks_});
  if (!is_relay()) return {blocks};
  return {blocks, static_cast<u32>(1 + portions), relay_scratch_for(coder_)};
}

}  // namespace zipflow::detail
