// A pass over an Arrow buffer's entries, on a GPU.
#pragma once

#include "frames/arrays/entries.cuh"

namespace zf {
constexpr u32 block_threads = arrays::pass_threads;
}

#include "simt/simt.cuh"

ZF_KERNEL void kernel(ZF_PARAMETERS(zf::arrays::Pass) pass) {
  using namespace zf;
  const u64 first = u64{block_column()} * arrays::block_steps;
  const u64 end = lesser(first + arrays::block_steps, pass.steps());
  u32 sum = 0;
  for (u64 index = first + thread_index(); index < end; index += block_threads) sum += take_step(pass, index);
  sum = warp_sum(sum);
  if (sum != 0 && lane_index() == 0) atomic_add<u64>(pass.sum, sum);
}
