// What the runtime asks of a GPU. CUDA implements it, and so does the tests' fake device.
// Calls that take a stream only queue their work. Failures throw; none of these waits for the whole device.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/memory.hpp"
#include "zipflow/device.hpp"

namespace zipflow::detail {

using Event = void*;
using Function = void*;

struct Grid {
  u32 columns = 0;
  u32 rows = 0;
  u32 threads = 0;
};

class Gpu {
 public:
  virtual ~Gpu() = default;
  virtual GpuInfo info() const = 0;

  virtual void* allocate(u64 bytes, Stream stream) = 0;
  virtual void deallocate(void* block, Stream stream) noexcept = 0;
  // Host memory that the GPU can address. Slow: go through a PinnedPool where a block is used briefly.
  virtual Memory allocate_pinned(u64 bytes) = 0;

  virtual Stream create_stream() = 0;
  virtual void destroy_stream(Stream stream) noexcept = 0;
  // A new event, which completes when the stream's work so far has.
  virtual Event record(Stream stream) = 0;
  virtual void destroy_event(Event event) noexcept = 0;
  virtual void wait(Stream stream, Event event) = 0;
  virtual void finish_event(Event event) = 0;
  virtual void finish_stream(Stream stream) = 0;

  virtual void copy(void* to, const void* from, u64 bytes, Stream stream) = 0;
  virtual void clear(void* block, u64 bytes, Stream stream) = 0;

  // Names the compiler's build, its options and the architecture: all that an image depends on besides its
  // source.
  virtual std::string compiler_identity() = 0;
  virtual std::string compile(const std::string& source) = 0;
  virtual Function load(const std::string& image) = 0;
  virtual void launch(Function function, Grid grid, const u64* arguments, u32* status, Stream stream) = 0;
  // For a kernel that takes one struct, which is copied before the call returns.
  virtual void launch(Function function, Grid grid, std::span<const std::byte> parameters, Stream stream) = 0;
};

// Waits for the stream while unwinding, when memory that queued work may still use is about to be freed.
inline void drain(Gpu& gpu, Stream stream) noexcept {
  try {
    gpu.finish_stream(stream);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the first error is already on its way to the caller
  }
}

// Drains the stream if it goes out of scope before `finish`.
class StreamGuard {
 public:
  StreamGuard(Gpu& gpu, Stream stream) : gpu_(gpu), stream_(stream) {}
  StreamGuard(const StreamGuard&) = delete;
  StreamGuard& operator=(const StreamGuard&) = delete;
  ~StreamGuard() {
    if (!finished_) drain(gpu_, stream_);
  }

  void finish() {
    gpu_.finish_stream(stream_);
    finished_ = true;
  }

 private:
  Gpu& gpu_;
  Stream stream_;
  bool finished_ = false;
};

using OwnedEvent = std::shared_ptr<void>;

inline OwnedEvent record_event(Gpu& gpu, Stream stream) {
  return {gpu.record(stream), [&gpu](Event event) { gpu.destroy_event(event); }};
}

// Its work has finished by the time that it is gone.
using OwnedStream = std::shared_ptr<void>;

inline OwnedStream make_stream(Gpu& gpu) {
  return {gpu.create_stream(), [&gpu](Stream stream) {
            drain(gpu, stream);
            gpu.destroy_stream(stream);
          }};
}

}  // namespace zipflow::detail
