// What the frame kernels are given, and what they hand to each other. The host includes this file too.
#pragma once

#include "encodings/window.cuh"
#include "frames/layout.cuh"

namespace zf::frames {

// What a block takes.
constexpr u32 page_bytes = 16384;
constexpr u32 checksum_block_units = 4096;

// What the sample of a segment tells the host.
struct alignas(8) Forecast {
  Recipe recipe;
  u32 stored_bytes;
};

// What the sample of a segment tells the encoders.
struct alignas(unit_bytes) Choice {
  Recipe recipe;
  Window windows[gpu_bins - 1];  // the bins; for patches, the first has the values that are none
  u16 frequencies[256];          // for entropy
};

struct SampleParameters {
  const u8* raw;
  u32 raw_bytes;
  u32 width;  // 0 to guess
  Choice* choices;
  Forecast* forecasts;
};

// While a frame is written, the `size` in its header is how much has been claimed. Whoever claims more than
// the capacity writes nothing.
struct EncodeParameters {
  const u8* raw;
  u32 raw_bytes;
  u32 capacity;  // less the zeros that end the frame
  u64 following;
  const Choice* choices;  // null for all plain
  u8* frame;
  u64* stored;
};

struct DecodeParameters {
  const u8* frame;
  u32 size;
  u32 raw_bytes;
  u8* raw;
  u32* status;
};

struct ChecksumParameters {
  const Unit* frame;
  u32 units;
  u64* sum;
};

}  // namespace zf::frames
