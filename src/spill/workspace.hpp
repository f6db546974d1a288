// All that compressing and restoring need, taken at the start so that they work when memory is gone. One
// caller uses it at a time.
#pragma once

#include "frames/codec.hpp"
#include "spill/pool.hpp"

namespace zipflow::detail {

inline bool overlap(std::span<const u8> one, std::span<const u8> other) {
  return one.data() < other.data() + other.size() && other.data() < one.data() + one.size();
}

class Workspace {
 public:
  static constexpr std::size_t most_queued_frames = 4;

  // `bytes` is all of its device memory: at least two segments.
  Workspace(Backend& backend, FrameCodec& codec, u64 bytes);

  Backend& backend() const { return backend_; }
  Stream stream() const { return stream_.get(); }
  u64 device_bytes() const { return memory_.size(); }
  // Whole segments.
  std::span<u8> reserve() const { return {memory_.data(), memory_.size() - frames::segment_bytes}; }

  // The result lasts until the next call.
  Sampled sample(std::span<const u8> raw, u32 width);
  void start_encoding(const Sampled& input, FramePart part, std::span<u8> frame, std::size_t slot = 0);
  // For each slot, the size of its last frame, or 0 if that did not fit.
  std::span<const u64> finish_encoding();
  void decode(std::span<const u8> frame, std::span<u8> raw);
  // Throws if a frame that has been decoded by now was damaged.
  void check_decoded();

  // Copies to the reserve, if the two overlap, and returns where the bytes are to be read.
  const u8* set_apart(std::span<const u8> from, std::span<const u8> to);
  // The two may overlap if the bytes fit the reserve. If this throws, `from` is as it was.
  void move(u8* to, const u8* from, u64 bytes);

 private:
  // What kernels tell the host.
  struct Results {
    u64 stored[most_queued_frames];
    u32 status;
    frames::Forecast forecasts[frames::max_segments];
  };

  Results& results() const { return *reinterpret_cast<Results*>(results_.get()); }

  Backend& backend_;
  FrameCodec& codec_;
  Pool pool_;
  Block memory_;
  Memory results_;
  OwnedStream stream_;
};

}  // namespace zipflow::detail
