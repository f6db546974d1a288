// What the frame kernels are given, and what they hand to each other. The host includes this file too.
#pragma once

#include "encodings/window.cuh"
#include "frames/layout.cuh"

namespace zf::frames {

// What a block takes.
constexpr u32 page_bytes = 16384;
constexpr u32 pass_block_units = 4096;  // of a checksum or a copy

// What the sample of a segment tells the host.
struct alignas(8) Forecast {
  Recipe recipe;
  u32 stored_bytes;
};

// What the sample of a segment tells the encoders of its plan.
struct Settings {
  Window windows[gpu_bins - 1];  // the bins; for patches, the first has the steps that are none
  Factor factor;                 // for patches
  u32 listed;                    // if not 0, the bins are so many of `list`, with no filter

  constexpr u32 bins() const { return listed != 0 ? listed + 1 : gpu_bins; }
};

struct Choice {
  Recipe recipe;
  Settings settings;
  u64 list[most_listed];
  u16 frequencies[256];  // for entropy
  u32 is_cancelled;      // the first kernel of a frame tells the others
};

struct SampleParameters {
  const u8* raw;
  u32 raw_bytes;
  u32 width;  // 0 to guess
  Choice* choices;
  Forecast* forecasts;
};

enum class Encoder { wide, narrow, entropy };

constexpr Encoder encoder_of(Recipe recipe) {
  if (recipe.method == Method::entropy) return Encoder::entropy;
  return recipe.is_plan() && recipe.width < 8 ? Encoder::narrow : Encoder::wide;
}

// While a frame is written, the `size` in its header is how much has been claimed. Whoever claims more than
// the capacity writes nothing.
struct EncodeParameters {
  const u8* raw;
  u32 raw_bytes;
  u32 capacity;  // less the zeros that end the frame
  u64 following;
  Choice* choices;  // null for all plain
  u8* frame;
  u64* stored;
  const u64* after;
  bool is_mixed;  // if not, a block need not wait to learn that its segment is for its encoder
};

struct DecodeParameters {
  const u8* frame;
  u32 size;
  u32 raw_bytes;
  u8* raw;
  u32* status;
};

struct CopyParameters {
  Unit* to;
  const Unit* frame;
  const u64* stored;
};

struct ChecksumParameters {
  const Unit* frame;
  u32 units;
  u64* sum;
};

}  // namespace zf::frames
