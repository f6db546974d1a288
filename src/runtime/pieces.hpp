// Cuts a load into pieces, each copied while the one before it is decoded, and gives them places in a ring of
// GPU memory.
#pragma once

#include <optional>

#include "runtime/launches.hpp"

namespace zipflow::detail {

// Any this many pieces in a row lie apart in the ring.
inline constexpr std::size_t pieces_apart = 3;

struct Pieces {
  std::vector<TaskRange> ranges;  // in the order to send them
  // For each piece: the last one that must be done with before it can take its place.
  std::vector<std::optional<std::size_t>> replaces;
  std::vector<u64> task_offsets;  // of each task's chunk in the ring; a piece's are end to end
  u64 ring_bytes = 0;
  bool wraps = false;  // some piece replaces another
};

// Chunks that refer to each other take a long chain of kernels. Towards the end of a load they go first, so
// that the chain runs while the others are copied. That splits copies, so it is done no earlier than it must
// be.
void send_ties_early(std::span<Fetch> fetches, PieceSizes sizes);

// `memory_limit` is the whole load's, or 0; the ring aims for a quarter of it at most.
Pieces cut_pieces(std::span<const Fetch> fetches, u64 memory_limit, PieceSizes sizes = {},
                  const GpuSpeeds& speeds = assumed_speeds);

}  // namespace zipflow::detail
