// What each of a GPU's blocks does for a batch: the order of the chunks, the waves that they are cut into,
// and the lists that the blocks read and write.
#pragma once

#include "batches/crew.hpp"

namespace zipflow::detail {

// Large chunks start first, so that small ones fill the time that those take.
class JobOrder {
 public:
  explicit JobOrder(const SizedChunks& chunks);

  std::size_t size() const { return size_; }
  std::size_t chunk_of(std::size_t job) const { return chunks_.empty() ? job : chunks_[job]; }

 private:
  std::size_t size_;
  std::vector<std::size_t> chunks_;  // none if they are of much the same size
};

class Roster {
 public:
  // One launch. Waves take turns with the scratch, and each has boards of its own.
  struct Wave {
    u64 first_job = 0;
    u64 jobs = 0;
    u64 first_block = 0;
    u64 blocks = 0;
    u64 first_board_word = 0;
    u64 board_words = 0;
    u64 scratch_bytes = 0;

    Wave next() const {
      return {.first_job = first_job + jobs,
              .first_block = first_block + blocks,
              .first_board_word = first_board_word + board_words};
    }
  };

  Roster(const DeviceCoder& coder, const SizedChunks& chunks, const CardLimits& limits, u64 scratch_limit);

  std::span<const Wave> waves() const { return waves_; }
  u64 lists_bytes() const;
  u64 scratch_bytes() const { return scratch_bytes_; }
  u64 boards_bytes() const { return waves_.back().next().first_board_word * sizeof(u64); }

  // Writes the wave's part of the lists. The boards follow the scratch.
  zf::WaveParameters enlist(const Wave& wave, std::span<const ByteChunk> chunks, u8* lists,
                            u8* scratch) const;
  // Once every wave has run.
  std::vector<ChunkResult> results(u8* lists) const;

 private:
  u64 blocks() const { return waves_.back().next().first_block; }
  void cut_waves(std::span<const ByteChunk> chunks);

  Crew crew_;
  JobOrder order_;
  std::vector<Wave> waves_;
  u64 scratch_bytes_;
};

}  // namespace zipflow::detail
