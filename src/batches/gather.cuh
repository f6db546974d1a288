// Joins the parts of a stream. A warp writes each.
#pragma once

#include "batches/placement.cuh"
#include "codecs/checksums/xxhash.cuh"
#include "codecs/copy.cuh"

namespace zf::batches {

static_assert(block_threads == warp_size && most_prefix_bytes <= warp_size);

ZF_INLINE void gather(const GatherParameters& parameters) {
  ZF_SHARED Xxh32::Shared shared;
  const Placement& placement = parameters.placements[block_column()];
  const u8* const body = placement.body;
  const u32 body_size = placement.body_size;
  const u32 prefix_size = placement.prefix_size;
  u8* const target = placement.target;
  const u32 lane = lane_index();

  if (lane < prefix_size) store(target + lane, placement.prefix[lane]);
  copy_in_warp(target + prefix_size, body, body_size);
  if (!placement.has_checksum) return;
  const u32 checksum = Xxh32::of(shared, body, body_size);
  if (lane < checksum_bytes)
    store(target + prefix_size + body_size + lane, static_cast<u8>(checksum >> 8 * lane));
}

}  // namespace zf::batches
