// Compresses a resident buffer on its device. Frames go end to end into a free block if the pool has one, and
// otherwise into the front of the buffer's own: through the reserve at first, and then straight into the gap
// that the earlier frames have left. So frames grow geometrically, and a buffer needs few.
#pragma once

#include "spill/contents.hpp"
#include "spill/windows.hpp"
#include "spill/workspace.hpp"

namespace zipflow::detail {

// Smaller buffers are not worth a frame.
inline constexpr u64 smallest_compressed = 4 * kibibyte;

// Into a free block with the plan's room, with one wait and no copy. The result has no block if it failed.
Contents shrink_into(Block block, const Sampled& input, std::span<const PlannedFrame> plan,
                     Workspace& workspace);

// Leaves alone what is forecast to keep more than `largest_share` of its bytes. Returns the least share that
// was forecast.
double shrink(Contents& contents, u32 width, double largest_share, Workspace& workspace, Pool& pool);

}  // namespace zipflow::detail
