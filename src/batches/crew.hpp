// How many of a GPU's blocks each chunk of a batch gets, and the scratch that they take. A chunk that is long
// beside the batch would leave most of a card idle, so blocks share it where the coder can do that.
#pragma once

#include "batches/sizes.hpp"
#include "codecs/byte_codec.hpp"
#include "compiler/limits.hpp"

namespace zipflow::detail {

// What a chunk of this size takes with one block, which is the least.
u64 scratch_for(const DeviceCoder& coder, u64 input_size);

class Crew {
 public:
  struct Team {
    u32 blocks = 1;
    u32 board_words = 0;  // for relay.cuh
    u64 block_scratch_bytes = 0;

    u64 scratch_bytes() const { return blocks * block_scratch_bytes; }
  };

  // It shares only so far that each team's scratch fits the limit beside all the boards.
  Crew(const DeviceCoder& coder, const SizedChunks& chunks, const CardLimits& limits, u64 scratch_limit);

  // Whether any chunk has several blocks.
  bool shares() const { return least_shared_ != none_shared; }
  // What the boards leave of the limit.
  u64 scratch_limit() const { return scratch_limit_; }

  // These run for every chunk while the card waits.
  Team team_for(const ByteChunk& chunk) {
    const u64 raw_bytes = is_relay() ? chunk.input.size() : chunk.output.size();
    return raw_bytes >= least_shared_ ? team_to_share(raw_bytes)
                                      : Team{.block_scratch_bytes = lone_scratch_bytes(chunk)};
  }
  // It remembers the last answer, since most batches are cut to one size.
  u64 lone_scratch_bytes(const ByteChunk& chunk) {
    if (coder_.scratch_bytes != nullptr && last_input_size_ != chunk.input.size()) {
      last_input_size_ = chunk.input.size();
      last_scratch_bytes_ = scratch_for(coder_, last_input_size_);
    }
    return last_scratch_bytes_;
  }

 private:
  static constexpr u64 none_shared = ~u64{0};

  bool is_relay() const { return coder_.relay_scratch_bytes != 0; }
  Team team_to_share(u64 raw_bytes) const;

  DeviceCoder coder_;
  u64 scratch_limit_;
  u64 most_blocks_ = 1;  // of a team
  // In raw bytes.
  u64 block_share_ = 1;
  u64 least_shared_ = none_shared;

  u64 last_input_size_ = ~u64{0};
  u64 last_scratch_bytes_ = 0;
};

}  // namespace zipflow::detail
