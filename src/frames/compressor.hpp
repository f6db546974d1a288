// Whole buffers, as runs of frames with checksums: what one public call does with its device's codec.
#pragma once

#include <functional>
#include <vector>

#include "base/error.hpp"
#include "frames/codec.hpp"
#include "frames/reach.hpp"

namespace zipflow::detail {

// Starts a compressed Arrow array (see arrays/spec.md).
inline constexpr u32 array_magic = 0x41465a89;

inline void require_whole(bool holds) { require_intact(holds, "the compressed bytes are cut short"); }

// The frames of a compressed buffer, whose headers agree with each other and with its size.
struct FrameRun {
  std::vector<frames::Header> headers;
  std::span<const u8> bytes;

  u64 raw_bytes() const { return headers[0].raw + headers[0].following; }
};

// For one thread. Every call has finished its work when it returns or throws, so no memory is freed under it.
class Compressor {
 public:
  // The device is not automatic.
  Compressor(Device device, Stream stream, unsigned threads);

  static u64 bound(u64 raw_bytes);
  static u64 scratch_to_compress(u64 raw_bytes, const void* output);
  static u64 scratch_to_decompress(u64 compressed_bytes, const void* compressed);

  Device device() const { return device_; }
  const std::shared_ptr<Card>& card() const { return card_; }
  Stream stream() const { return stream_; }
  void require_reach(std::span<const u8> bytes, const char* name) const {
    detail::require_reach(device_, bytes, name);
  }

  // Before compressing, decompressing or adding up. It allocates if `given` is null.
  void take_scratch(u64 bytes, std::span<u8> given);
  // Throws `invalid_argument` if these overlap each other or the scratch.
  void require_apart(std::span<const u8> input, std::span<const u8> output) const;

  // Returns the compressed size, or 0 if that does not fit.
  u64 compress(std::span<const u8> input, std::span<u8> output, u32 width);
  // `compressed` may go on after the last frame.
  FrameRun find_frames(std::span<const u8> compressed);
  void decompress(const FrameRun& run, std::span<u8> output);

  // Between the device and any host memory.
  void copy(void* to, const void* from, u64 bytes);
  // What the work that `add` queues adds to a word on the device. It takes `sum_bytes` of the scratch.
  u64 add_up(const std::function<void(u64* sum, Stream stream)>& add);
  static constexpr u64 sum_bytes = frame_alignment;
  // Host memory that the device can address.
  Memory host_memory(u64 bytes) const;

 private:
  // What the device tells the host.
  struct Mailbox {
    frames::Header header;
    u64 stored;
    u64 sum;
    u32 status;
    frames::Forecast forecasts[frames::max_segments];
  };

  u64 compress_frame(std::span<const u8> raw, u64 following, std::span<u8> output, u32 width);
  u64 encode(const Sampled& input, FramePart part, std::span<u8> frame);
  frames::Header read_header(std::span<const u8> bytes);
  std::span<const u8> verified(std::span<const u8> frame, u64 checksum);

  Mailbox& mailbox() const { return *reinterpret_cast<Mailbox*>(mailbox_.get()); }
  void queue_copy(void* to, const void* from, u64 bytes) { backend_.copy(to, from, bytes, stream_); }
  void wait() { backend_.finish_stream(stream_); }
  template <class Work>
  auto drained(const Work& work);

  Device device_;
  std::shared_ptr<Card> card_;  // null for the CPU
  Backend& backend_;
  Stream stream_;
  std::shared_ptr<FrameCodec> codec_;
  Memory mailbox_;
  Memory own_scratch_;
  std::span<u8> scratch_;
};

}  // namespace zipflow::detail
