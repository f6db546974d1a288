// Cuts a load into pieces, each copied while the one before it is decoded, and gives them places in a ring of
// GPU memory.
#pragma once

#include "runtime/launches.hpp"

namespace zipflow::detail {

inline constexpr std::size_t ring_slots = 4;

struct Pieces {
  std::vector<TaskRange> ranges;  // in the order to send them
  std::vector<u64> task_offsets;  // of each task's chunk in the ring; a piece's are end to end
  u64 ring_bytes = 0;
  bool wraps = false;  // a piece takes the place of the one `ring_slots` before it
};

// `memory_limit` is the whole load's, or 0; the ring aims for a quarter of it at most.
Pieces cut_pieces(std::span<const ChunkTask> tasks, u64 memory_limit);

}  // namespace zipflow::detail
