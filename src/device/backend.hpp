// The memory, streams and copies of a device: all that is asked of it but kernels. A GPU implements it, and
// so does the host where there is none. Calls that take a stream only queue their work. Failures throw; none
// of these waits for the whole device.
#pragma once

#include <memory>

#include "base/memory.hpp"
#include "zipflow/device.hpp"

namespace zipflow::detail {

using Event = void*;
// Names physical memory, which has no address until it is mapped.
using Slab = u64;

struct MemoryTraits {
  u64 total_bytes = 0;
  u64 free_bytes = 0;
  u64 granularity = 0;  // of slabs
  bool shared_with_host = false;
  bool coherent_link = false;
};

class Backend {
 public:
  virtual ~Backend() = default;
  virtual MemoryTraits memory_traits() = 0;

  // Host memory that the device can address. Slow: borrow from the Card where a block is used briefly.
  virtual Memory allocate_pinned(u64 bytes) = 0;

  // Addresses with no memory behind them. All must be unmapped before they are dropped.
  virtual Memory reserve_addresses(u64 bytes) = 0;
  virtual Slab create_slab(u64 bytes) = 0;
  virtual void release_slab(Slab slab) noexcept = 0;
  // This too can run out of memory, for page tables.
  virtual void map(u8* address, u64 bytes, Slab slab) = 0;
  // Takes effect at once, whatever is queued.
  virtual void unmap(u8* address, u64 bytes) noexcept = 0;

  virtual Stream create_stream() = 0;
  virtual void destroy_stream(Stream stream) noexcept = 0;
  // A new event, which completes when the stream's work so far has.
  virtual Event record(Stream stream) = 0;
  virtual void destroy_event(Event event) noexcept = 0;
  virtual bool is_complete(Event event) noexcept = 0;
  virtual void wait(Stream stream, Event event) = 0;
  virtual void finish_event(Event event) = 0;
  virtual void finish_stream(Stream stream) = 0;

  virtual void copy(void* to, const void* from, u64 bytes, Stream stream) = 0;
};

// Waits for the stream while unwinding, when memory that queued work may still use is about to be freed.
inline void drain(Backend& backend, Stream stream) noexcept {
  try {
    backend.finish_stream(stream);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the first error is already on its way to the caller
  }
}

// Drains the stream if it goes out of scope before `finish`.
class StreamGuard {
 public:
  StreamGuard(Backend& backend, Stream stream) : backend_(backend), stream_(stream) {}
  StreamGuard(const StreamGuard&) = delete;
  StreamGuard& operator=(const StreamGuard&) = delete;
  ~StreamGuard() {
    if (!finished_) drain(backend_, stream_);
  }

  void finish() {
    backend_.finish_stream(stream_);
    finished_ = true;
  }

 private:
  Backend& backend_;
  Stream stream_;
  bool finished_ = false;
};

using OwnedEvent = std::shared_ptr<void>;

inline OwnedEvent record_event(Backend& backend, Stream stream) {
  return {backend.record(stream), [&backend](Event event) { backend.destroy_event(event); }};
}

// Its work has finished by the time that it is gone.
using OwnedStream = std::shared_ptr<void>;

inline OwnedStream make_stream(Backend& backend) {
  return {backend.create_stream(), [&backend](Stream stream) {
            drain(backend, stream);
            backend.destroy_stream(stream);
          }};
}

}  // namespace zipflow::detail
