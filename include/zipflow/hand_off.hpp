// Trading memory with code whose streams are not known, as a binding to another language does.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "zipflow/arrow_c.h"
#include "zipflow/device.hpp"

namespace zipflow {

namespace detail {
struct LenderState;
}  // namespace detail

// The default memory of a device, for results that other code may still read, on any stream, when they are
// freed. Any number of threads may use one at once.
class LendingAllocator final : public Allocator {
 public:
  explicit LendingAllocator(Device device);

  void* allocate(std::size_t bytes, Stream stream) override;
  void deallocate(void* block, std::size_t bytes, Stream stream) noexcept override;

  // Each block that is allocated now will be freed after all the work that its GPU has been given by then,
  // and no longer needs its stream. That makes no stream wait, nor, from CUDA 12.5 on, the host.
  void lend();

 private:
  std::shared_ptr<detail::LenderState> state_;
};

// The GPU whose memory this is, or else the CPU. Pinned and managed memory count as the CPU's.
Device locate(const void* address);

// Waits for the work that the stream has been given.
void finish(Device device, Stream stream);
// Waits for the array's `sync_event`, if it has one.
void finish(const ArrowSchema& schema, const ArrowDeviceArray& array);

// A plain copy between buffers of one size, each on `device` or the host. It runs in the order of `stream`,
// and is done when it returns.
void copy(std::span<const std::byte> from, std::span<std::byte> to, Device device, Stream stream = nullptr);

}  // namespace zipflow
