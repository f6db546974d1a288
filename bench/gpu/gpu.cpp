// The card's memory, clock and checks.
#include "gpu/gpu.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "timing.hpp"

namespace zipflow::bench {
namespace {

// The rest is for the driver's pool, uploaded tables and child processes.
constexpr double arena_share_of_free_memory = 0.5;

std::string open_first_gpu() {
  if (const cudaError_t status = cudaSetDevice(0); status != cudaSuccess) {
    throw std::runtime_error(
        fmt::format("this suite needs an NVIDIA GPU and its driver: {}", cudaGetErrorString(status)));
  }
  cudaDeviceProp properties{};
  must(cudaGetDeviceProperties(&properties, 0));
  return properties.name;
}

}  // namespace

void must(cudaError_t status, const char* file, int line) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw std::runtime_error(fmt::format("{}:{}: {}", std::filesystem::path(file).filename().string(), line,
                                       cudaGetErrorString(status)));
}

OwnedStream make_stream() {
  cudaStream_t stream = nullptr;
  must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

OwnedEvent make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  must(cudaEventCreateWithFlags(&event, flags));
  return {event, cudaEventDestroy};
}

Pin pin(Bytes host) {
  if (host.empty()) return {nullptr, cudaHostUnregister};
  must(cudaHostRegister(host.data(), host.size(), cudaHostRegisterDefault));
  return {host.data(), cudaHostUnregister};
}

std::uint64_t free_gpu_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  must(cudaMemGetInfo(&free, &total));
  return free;
}

Arena::Arena(std::size_t size) : size_(round_up(size, alignment)) { must(cudaMalloc(&memory_, size_)); }

Bytes Arena::take(std::size_t size) {
  const std::lock_guard lock(mutex_);
  if (size > rest().size()) {
    throw std::runtime_error(fmt::format("{} bytes do not fit the {} left on the GPU", size, rest().size()));
  }
  const Bytes block = rest().first(size);
  used_ += round_up(size, alignment);
  return block;
}

std::vector<Bytes> Arena::take_like(RawBuffers buffers) {
  std::vector<Bytes> blocks;
  for (const RawBuffer& buffer : buffers) blocks.push_back(take(buffer.bytes().size()));
  return blocks;
}

Gpu::Gpu() : name_(open_first_gpu()) {
  arena_ = std::make_shared<Arena>(std::size_t(free_gpu_bytes() * arena_share_of_free_memory));
  cache_filler_ = arena_->take(std::min(1024 * mib, arena_->rest().size() / 8));
}

void Gpu::copy(void* to, const void* from, std::size_t size) const {
  must(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream()));
}

void Gpu::poison(const std::vector<Bytes>& device) const {
  for (const Bytes block : device) must(cudaMemsetAsync(block.data(), poison_byte, block.size(), stream()));
  wait();
}

void Gpu::read_back(Bytes device, std::size_t block_bytes,
                    const std::function<void(std::size_t, Bytes)>& visit) const {
  const Bytes staging = staging_.bytes();
  std::size_t first = 0;
  for (const Bytes piece : split(device, staging.size() / block_bytes * block_bytes)) {
    copy(staging.data(), piece.data(), piece.size());
    wait();
    const auto blocks = split(staging.first(piece.size()), block_bytes);
    parallel_for(blocks.size(), [&](std::size_t block) { visit(first + block, blocks[block]); });
    first += blocks.size();
  }
}

bool Gpu::matches(const std::vector<Bytes>& device, RawBuffers expected) const {
  for (std::size_t buffer = 0; buffer < expected.size(); ++buffer) {
    const Bytes reference = expected[buffer].bytes();
    std::mutex mutex;
    std::size_t first_wrong = reference.size();
    read_back(device.at(buffer), mib, [&](std::size_t index, Bytes block) {
      const std::byte* right = reference.data() + index * mib;
      if (std::memcmp(block.data(), right, block.size()) == 0) return;
      const std::size_t wrong = std::mismatch(block.begin(), block.end(), right).second - reference.data();
      const std::lock_guard lock(mutex);
      first_wrong = std::min(first_wrong, wrong);
    });
    if (first_wrong < reference.size()) {
      log(fmt::format("{} is wrong from element {}", expected[buffer].name,
                      first_wrong / expected[buffer].width));
      return false;
    }
  }
  return true;
}

double Gpu::device_ms(const std::function<void()>& enqueue) const {
  // Besides emptying the cache, this keeps the card busy while the host enqueues the work.
  must(cudaMemsetAsync(cache_filler_.data(), 1, cache_filler_.size(), stream()));
  must(cudaEventRecord(start_.get(), stream()));
  enqueue();
  must(cudaEventRecord(stop_.get(), stream()));
  wait();
  float elapsed = 0;
  must(cudaEventElapsedTime(&elapsed, start_.get(), stop_.get()));
  return elapsed;
}

double Gpu::link_bytes_per_ms() const {
  const std::size_t size = std::min(staging_.bytes().size(), cache_filler_.size());
  const auto send = [&] { copy(cache_filler_.data(), staging_.bytes().data(), size); };
  return size / repeat(5, [&] { return device_ms(send); }).median_ms;
}

}  // namespace zipflow::bench
