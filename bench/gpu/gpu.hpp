// The card, through the CUDA runtime: its memory, its clock, and checks of what lies on it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "dataset.hpp"
#include "host.hpp"
#include "zipflow/device.hpp"

namespace zipflow::bench {

void must(cudaError_t status, const char* file = __builtin_FILE(), int line = __builtin_LINE());

using OwnedStream = std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)>;
using OwnedEvent = std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)>;
using Pin = std::unique_ptr<void, cudaError_t (*)(void*)>;

OwnedStream make_stream();
OwnedEvent make_event(unsigned flags);
// The bytes stay pinned while the result lives.
Pin pin(Bytes host);
std::uint64_t free_gpu_bytes();

// Device memory that is allocated ahead, so that no subject pays for the driver's allocator.
class Arena final : public Allocator {
 public:
  // Gives back everything that is taken during its life.
  class Scope {
   public:
    explicit Scope(Arena& arena) : arena_(arena), mark_(arena.used_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { rewind(); }
    void rewind() const { arena_.used_ = mark_; }

   private:
    Arena& arena_;
    std::size_t mark_;
  };

  static constexpr std::size_t alignment = 256;

  explicit Arena(std::size_t size);
  ~Arena() override { cudaFree(memory_); }

  Bytes take(std::size_t size);
  // A block for each buffer, of its size.
  std::vector<Bytes> take_like(RawBuffers buffers);
  // What has not been taken.
  Bytes rest() const { return {static_cast<std::byte*>(memory_) + used_, size_ - used_}; }

  void* allocate(std::size_t bytes, Stream) override { return take(bytes).data(); }
  void deallocate(void*, std::size_t, Stream) noexcept override {}

 private:
  std::mutex mutex_;
  void* memory_ = nullptr;
  std::size_t size_;
  std::size_t used_ = 0;
};

// The first GPU. All work goes to one stream.
class Gpu {
 public:
  // Creates the context. Throws if there is no GPU.
  Gpu();

  const std::string& name() const { return name_; }
  cudaStream_t stream() const { return stream_.get(); }
  Arena& arena() const { return *arena_; }
  std::shared_ptr<Allocator> allocator() const { return arena_; }

  void wait() const { must(cudaStreamSynchronize(stream())); }
  // Enqueues a copy in any direction.
  void copy(void* to, const void* from, std::size_t size) const;
  void poison(const std::vector<Bytes>& device) const;

  // A copy of `values` in the arena.
  template <class Value>
  Value* upload(const std::vector<Value>& values) const {
    const Bytes device = arena().take(values.size() * sizeof(Value));
    copy(device.data(), values.data(), device.size());
    wait();
    return reinterpret_cast<Value*>(device.data());
  }

  template <class Value>
  std::vector<Value> download(const Value* device, std::size_t count) const {
    std::vector<Value> values(count);
    copy(values.data(), device, count * sizeof(Value));
    wait();
    return values;
  }

  // Brings `device` to the host and calls `visit` on every core, with each block of `block_bytes` and its
  // index.
  void read_back(Bytes device, std::size_t block_bytes,
                 const std::function<void(std::size_t, Bytes)>& visit) const;
  // Logs the first difference, if there is one.
  bool matches(const std::vector<Bytes>& device, RawBuffers expected) const;

  // The card's time for what `enqueue` puts on the stream, with nothing of it in the L2 cache beforehand.
  double device_ms(const std::function<void()>& enqueue) const;
  double link_bytes_per_ms() const;

 private:
  std::string name_;  // first, because finding it proves that there is a GPU
  OwnedStream stream_ = make_stream();
  OwnedEvent start_ = make_event(cudaEventDefault);
  OwnedEvent stop_ = make_event(cudaEventDefault);
  HostBuffer staging_{128 * mib};
  Pin staging_pin_ = pin(staging_.bytes());
  std::shared_ptr<Arena> arena_;
  Bytes cache_filler_;
};

}  // namespace zipflow::bench
