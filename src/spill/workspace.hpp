// All that compressing and restoring need, taken at the start so that they work when memory is gone. One
// caller uses it at a time.
#pragma once

#include <array>

#include "frames/codec.hpp"
#include "spill/pool.hpp"

namespace zipflow::detail {

class Workspace {
 public:
  static constexpr std::size_t tracks = 4;  // streams
  static constexpr std::size_t slots = 16;  // for the sizes of frames that are being written

  // `bytes` is all of its device memory: at least two segments.
  Workspace(Backend& backend, FrameCodec& codec, u64 bytes, u64 largest_buffer);

  Backend& backend() const { return backend_; }
  // The first is the main one.
  Stream stream(std::size_t track = 0) const { return streams_[track].get(); }
  u64 device_bytes() const { return memory_.size(); }
  // Whole segments.
  std::span<u8> reserve() const { return {memory_.data(), reserve_bytes_}; }

  // The result lasts until the next call.
  Sampled sample(std::span<const u8> raw, u32 width);
  void encode(const Sampled& input, FramePart part, std::span<u8> frame, std::size_t slot, Stream stream);
  // Of the slot's last frame, once that is finished: 0 if it did not fit.
  const u64& frame_size(std::size_t slot = 0) const { return results().stored[slot]; }
  void copy_frame(u8* to, std::span<const u8> frame, std::size_t slot, Stream stream);
  void decode(std::span<const u8> frame, std::span<u8> raw, Stream stream);
  // Throws if a frame that has been decoded by now was damaged.
  void check_decoded();

 private:
  // What kernels tell the host.
  struct Results {
    u64 stored[slots];
    u32 status;
    frames::Forecast forecasts[frames::max_segments];
  };

  Results& results() const { return *reinterpret_cast<Results*>(results_.get()); }

  Backend& backend_;
  FrameCodec& codec_;
  const u64 reserve_bytes_;
  Pool pool_;
  Block memory_;
  Memory results_;
  std::array<OwnedStream, tracks> streams_;
};

}  // namespace zipflow::detail
