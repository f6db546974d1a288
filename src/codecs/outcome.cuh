// How the coding of one chunk ends. The host includes this file too.
#pragma once

#include "simt/types.cuh"

namespace zf {

enum class Cause : u32 {
  none,
  too_small,  // the stream is sound as far as the output has room for it
  cut_short,
  damaged,
  wrong_checksum,
  extra_bytes,  // follow the end of the stream
  needs_dictionary,
  too_large,  // for the format to hold
};

struct Outcome {
  Cause cause = Cause::none;
  u64 size = 0;
};

// Of a chunk's input and of its output on a GPU, so that positions and their sums fit 32 bits.
constexpr u32 most_chunk_bytes = 0x7fffffff;

// A chunk as a block finds it, in pinned memory. The scratch is the block's own.
struct alignas(unit_bytes) ChunkJob {
  const u8* input;
  u8* output;
  u8* scratch;
  u32 input_size;
  u32 capacity;
};

// A block's place among those that share a chunk, which are adjacent.
struct alignas(unit_bytes) Seat {
  u64* board = nullptr;  // for an encoder of relay.cuh
  u32 index = 0;
  u32 count = 1;
};

// Each list has an entry for each block.
struct WaveParameters {
  const ChunkJob* jobs;
  Outcome* outcomes;
  const Seat* seats;  // or null, if no chunk is shared
};

constexpr u32 relay_portion_bytes = 65536;

}  // namespace zf
