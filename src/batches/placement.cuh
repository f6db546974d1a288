// One part of a stream: a few bytes that the host made, a body, and perhaps the body's XXH32. The host
// includes this file too.
#pragma once

#include "simt/types.cuh"

namespace zf::batches {

constexpr u32 most_prefix_bytes = 20;
constexpr u32 checksum_bytes = 4;

struct Placement {
  const u8* body = nullptr;
  u32 body_size = 0;
  u32 prefix_size = 0;
  u8 prefix[most_prefix_bytes] = {};
  bool has_checksum = false;
  u8* target = nullptr;

  constexpr u32 size() const { return prefix_size + body_size + (has_checksum ? checksum_bytes : 0); }
};

struct GatherParameters {
  const Placement* placements;  // in pinned memory
};

}  // namespace zf::batches
