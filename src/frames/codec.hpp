// Writes and reads single frames (see spec.md), on a GPU or on the CPU. A GPU's codec allocates and compiles
// nothing after it is made, and any number of threads may use one at once.
//
// Raw bytes may be at any address. Frames and scratch are aligned to `frame_alignment`. "Host" memory is
// pinned where there is a GPU, and all other memory is the device's. On the CPU the stream is ignored, and
// all work is done on return.
#pragma once

#include <span>

#include "device/card.hpp"
#include "frames/parameters.cuh"

namespace zipflow::detail {

namespace frames = zf::frames;

inline constexpr u64 frame_alignment = zf::unit_bytes;

// Its header, its records and the zeros that end it.
constexpr u64 smallest_frame(u32 raw_bytes) {
  return frames::record_offset(frames::segment_count(raw_bytes)) + zf::unit_bytes;
}

// Up to `frames::max_frame_bytes` of input, and room for what a sample of each segment finds.
struct Sampled {
  std::span<const u8> raw;
  u8* scratch = nullptr;                  // of `scratch_bytes`
  frames::Forecast* forecasts = nullptr;  // host: one for each segment

  frames::Choice* choices() const { return reinterpret_cast<frames::Choice*>(scratch); }

  static constexpr u64 scratch_bytes(u64 raw_bytes) {
    return frames::segment_count(raw_bytes) * sizeof(frames::Choice);
  }
};

// The part of a sampled input that becomes one frame: whole segments, or else all that is left.
struct FramePart {
  u64 offset = 0;
  u64 bytes = 0;
  u64 following = 0;   // for the header
  bool plain = false;  // whatever the sample found; this always fits `frames::plain_frame_size`
  // Where an earlier frame on the stream reports its size. If that is 0, this one writes nothing and reports
  // 0 too. Not for a plain frame, or one with no segment.
  const u64* after = nullptr;
};

class FrameCodec {
 public:
  virtual ~FrameCodec() = default;

  // Picks each segment's recipe, and waits for the stream. A `width` of 0 is guessed.
  virtual void sample(const Sampled& input, u32 width, Stream stream) = 0;
  // Queues work that only reads the input, and writes the frame's size to `stored` (host), or 0 if the frame
  // does not fit. A forecast is no bound. The checksum is left 0.
  virtual void encode(const Sampled& input, FramePart part, std::span<u8> frame, u64* stored,
                      Stream stream) = 0;
  // Queues a copy of as many bytes as `stored` (host) then says.
  virtual void copy_frame(u8* to, std::span<const u8> frame, const u64* stored, Stream stream) = 0;
  // Queues all of its work or, if it throws, none. `raw` is exactly as long as the header says. Damage makes
  // `status` (host) other than 0, and never an access outside the two spans. The checksum is not read.
  virtual void decode(std::span<const u8> frame, std::span<u8> raw, u32* status, Stream stream) = 0;
  // Queues adding the frame's checksum to `sum`, which may be its own header's.
  virtual void add_checksum(std::span<const u8> frame, u64* sum, Stream stream) = 0;
};

std::shared_ptr<FrameCodec> make_cpu_codec(unsigned threads);
// Loads every kernel, and keeps the card alive.
std::shared_ptr<FrameCodec> make_gpu_codec(const std::shared_ptr<Card>& card);

}  // namespace zipflow::detail
