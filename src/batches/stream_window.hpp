// Reads the framing of a stream on any device. From a GPU it fetches a window at a time, in the order of a
// CUDA stream, since each header tells only where the next one is.
#pragma once

#include "batches/memory_map.hpp"

namespace zipflow::detail::batches {

class StreamWindow {
 public:
  StreamWindow(std::span<const std::byte> bytes, const MemoryMap& map, Stream stream);
  // Of bytes that the host can read now.
  explicit StreamWindow(std::span<const std::byte> bytes) : bytes_(bytes), window_(bytes) {}

  u64 size() const { return bytes_.size(); }
  // Of up to 8 bytes, in little-endian order. Those past the end are 0.
  u64 number(u64 offset, u32 bytes);

 private:
  void fetch(u64 offset);

  std::span<const std::byte> bytes_;
  Stream stream_ = nullptr;
  std::shared_ptr<Card> card_;
  Memory pinned_;
  u64 window_start_ = 0;
  std::span<const std::byte> window_;
};

}  // namespace zipflow::detail::batches
