// Checks a candidate's output where it lies, with no second copy: the same bytes give the same digest. Taking
// one leaves poison behind, so the next candidate has to write every byte itself.
#pragma once

#include "runtime/work.hpp"

namespace zipflow::detail {

inline constexpr u32 digest_threads = 256;
std::string digest_source();

using Blocks = std::vector<std::span<u8>>;
Blocks blocks_of(const OutputArray& array);

class Digest {
 public:
  // What it takes on the device.
  static constexpr u64 bytes = memory_alignment;

  // The blocks are aligned to words. Queued work must not outlive it.
  Digest(Card& card, const Blocks& blocks, const OutputMemory& memory, Stream stream);

  void queue() const;
  // Of the last one queued, once the stream has finished.
  u64 value() const { return load_at<u64>(pinned_.get()); }

 private:
  Gpu& gpu_;
  Stream stream_;
  Function function_;
  Memory sum_;
  Memory pinned_;  // the value, then the kernel's table
  u32 slices_ = 0;
};

}  // namespace zipflow::detail
