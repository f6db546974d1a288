// Passes over a whole frame: its checksum (see spec.md), and a copy whose size the host does not know yet.
#pragma once

#include "frames/parameters.cuh"
#include "simt/scan.cuh"

namespace zf::frames {

ZF_INLINE void add_checksum(const ChecksumParameters& job) {
  ZF_SHARED BlockScan<u64> scan;
  u64 sum = 0;
  const u32 first = block_column() * pass_block_units;
  const u32 end = lesser(first + pass_block_units, job.units);
  ZF_UNROLL_BY(8)
  for (u32 index = first + thread_index(); index < end; index += block_threads) {
    const Unit unit = load(job.frame + index);
    sum += checksum_term(unit.words[0] | u64{unit.words[1]} << 32, 2 * index) +
           checksum_term(unit.words[2] | u64{unit.words[3]} << 32, 2 * index + 1);
  }
  sum = scan.sum(sum, 0).total;
  if (thread_index() == 0) atomic_add(job.sum, sum);
}

ZF_INLINE void copy_frame(const CopyParameters& job) {
  ZF_SHARED u32 units;
  if (thread_index() == 0) units = *job.stored / unit_bytes;
  barrier();
  const u32 first = block_column() * pass_block_units;
  const u32 end = lesser(first + pass_block_units, units);
  ZF_UNROLL_BY(8)
  for (u32 index = first + thread_index(); index < end; index += block_threads)
    store(job.to + index, load(job.frame + index));
}

}  // namespace zf::frames
