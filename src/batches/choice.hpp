// Which side codes a batch. docs/codecs.md states the model.
#pragma once

#include "batches/side.hpp"

namespace zipflow::detail::batches {

// The bytes that lie in one kind of memory, and the calls that it would take to copy them.
struct Haul {
  u64 bytes = 0;
  u64 copies = 0;
};

struct Demand {
  u64 chunks = 0;
  u64 raw_bytes = 0;
  u64 longest = 0;            // of the chunks' raw bytes
  u64 block_scratch = 0;      // for the longest chunk
  u64 least_gpu_scratch = 0;  // for one chunk at a time, with its copies
  std::array<Haul, Residence::device + 1> hauls;
};

Demand demand_of(const Task& task, std::span<const ByteChunk> chunks, const MemoryMap& map);

// The device that the task names, if it can address the map, or else the one that should finish first.
Device choose_device(const Task& task, const MemoryMap& map, const std::function<Demand()>& demand);

}  // namespace zipflow::detail::batches
