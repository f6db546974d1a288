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

// A chunk as a kernel finds it, in pinned memory.
struct alignas(unit_bytes) ChunkJob {
  const u8* input;
  u8* output;
  u8* scratch;
  u32 input_size;
  u32 capacity;
};

struct WaveParameters {
  const ChunkJob* jobs;
  Outcome* outcomes;  // for each job, one for each of its blocks
  // For encoders that share chunks by relay.cuh.
  u64* boards = nullptr;
  u32 board_words = 0;
  u32 block_scratch_bytes = 0;
};

constexpr u32 relay_portion_bytes = 65536;

// An empty chunk has one.
constexpr u32 relay_portions(u32 input_size) {
  return (greater(input_size, 1U) - 1) / relay_portion_bytes + 1;
}
// How many of a chunk's `blocks` take part.
constexpr u32 relay_blocks(u32 input_size, u32 blocks) { return lesser(relay_portions(input_size), blocks); }

}  // namespace zf
