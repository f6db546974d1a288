// How a kernel's work is laid over threads. Any schedule gives the same bytes, and is valid from sm_80 to
// sm_120.
#pragma once

#include <span>

#include "ir/graph.hpp"

namespace zipflow::detail {

struct Schedule {
  u32 threads = 0;      // in a block; a tile divided by this is each thread's loop count
  u32 scan_values = 0;  // adjacent values that a thread takes in a round of a scan

  bool operator==(const Schedule&) const = default;
};

// Overrides for measuring what each of the compiler's choices gains.
struct Tuning {
  bool fuse = true;
  unsigned threads = 0;  // 0 leaves the choice to the compiler
  bool read_host_directly = false;
  unsigned scan_values = 0;

  bool operator==(const Tuning&) const = default;
};

Schedule pick_schedule(const Shape& kernel, const Tuning& tuning);

}  // namespace zipflow::detail
