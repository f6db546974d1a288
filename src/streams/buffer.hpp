// Room that a stream uses again and again. It only grows, so its pages are faulted in once.
#pragma once

#include "base/memory.hpp"

namespace zipflow::detail::streams {

class Buffer {
 public:
  u8* data() const { return memory_.get(); }
  u64 capacity() const { return capacity_; }
  std::span<u8> range(u64 start, u64 size) const { return {data() + start, size}; }

  // The first `kept` bytes stay as they are, though they may move.
  void reserve(u64 capacity, u64 kept = 0) {
    if (capacity <= capacity_) return;
    // One that grows belongs to a long stream, which gains by huge pages and by growing seldom.
    constexpr u64 huge_page_bytes = 2 * mebibyte;
    if (capacity_ != 0) capacity = align_up(std::max(capacity, capacity_ + capacity_ / 2), huge_page_bytes);
    Memory grown = allocate_host(capacity);
    std::copy_n(data(), kept, grown.get());
    memory_ = std::move(grown);
    capacity_ = capacity;
  }

 private:
  Memory memory_;
  u64 capacity_ = 0;
};

}  // namespace zipflow::detail::streams
