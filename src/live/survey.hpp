// Finds out how parts of runs are best sent, from a small sample of each.
#pragma once

#include "live/direction.hpp"

namespace zipflow::detail::live {

// How far from the start of a part the GPU could copy with no help from the CPU.
u64 copyable_bytes(const Stretch& part, const Direction& direction, Gpu& gpu);

// The cells are parts of runs, in order, of at most a grain each. Neighbours that are coded alike become one
// stretch.
std::vector<Stretch> survey(std::span<const Stretch> cells, Direction& direction, Gpu& gpu,
                            const Settings& settings);

}  // namespace zipflow::detail::live
