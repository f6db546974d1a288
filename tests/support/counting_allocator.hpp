// An allocator that says what was asked of it, and can refuse.
#pragma once

#include "support/fake_gpu.hpp"

namespace zipflow::testing {

// Takes its blocks from a GPU, or from the heap if it has none.
class CountingAllocator final : public Allocator {
 public:
  explicit CountingAllocator(detail::Gpu* gpu = nullptr) : gpu_(gpu) {}

  void* allocate(std::size_t bytes, Stream stream) override {
    if (++calls == refused_call) return nullptr;
    streams.insert(stream);
    held += bytes;
    peak = std::max(peak, held);
    return gpu_ != nullptr ? gpu_->allocate(bytes, stream) : std::malloc(bytes);
  }

  void deallocate(void* block, std::size_t bytes, Stream stream) noexcept override {
    held -= bytes;
    gpu_ != nullptr ? gpu_->deallocate(block, stream) : std::free(block);
  }

  detail::u64 calls = 0;
  detail::u64 refused_call = 0;
  detail::u64 held = 0;
  detail::u64 peak = 0;
  std::set<Stream> streams;

 private:
  detail::Gpu* gpu_;
};

}  // namespace zipflow::testing
