// Splits a graph's shape into kernels. A stage runs inside the kernel of each writer that consumes it, so
// values pass through registers and shared memory. An edge goes through global memory only if it must: when
// shared memory would overflow, or when its consumer has to wait for what its producer's kernel writes.
#pragma once

#include "ir/graph.hpp"

namespace zipflow::detail {

// What every GPU from sm_80 on gives a block without being asked.
inline constexpr u32 max_shared_bytes = 48 * kibibyte;

struct Kernel {
  // Numbered afresh, so that equal kernels of different graphs are equal. Domain 0 is the grid's.
  Shape shape;
  std::vector<u32> arguments;  // where each of the shape's is among the graph's, which the temporaries follow
  u32 level = 0;               // it may start once all kernels of lower levels have finished
};

// Global memory for a cut edge: a value of `width` bytes for each that the graph's argument counts.
struct Temporary {
  u32 count_argument = 0;
  u32 width = 0;
};

struct Program {
  std::vector<Kernel> kernels;  // by level
  std::vector<Temporary> temporaries;
};

// With `fuse` off, each stage gets a kernel: the baseline that shows what fusion gains.
Program split_into_kernels(const Shape& shape, bool fuse);

}  // namespace zipflow::detail
