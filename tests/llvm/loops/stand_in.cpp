// CUDA's runtime and a GPU, in host memory, for whole programs. Its kernels are the CPU's codecs, since the
// emulator is too slow for loops that are long enough to be listed; loops_test.cpp runs the real ones.
#include <cstdlib>
#include <map>

#include "batches/gather.hpp"
#include "device/host.hpp"
#include "loops/call.hpp"

using namespace zipflow;
using namespace zipflow::detail;

namespace {

std::map<const u8*, u64> blocks;
std::size_t program_blocks = 0;

class StandIn final : public Gpu {
 public:
  GpuInfo info() const override { return {0, "stand-in", 90}; }
  CardLimits limits() const override { return {}; }
  std::string card_identity() const override { return {}; }
  MemoryTraits memory_traits() override { return {.free_bytes = 1024 * mebibyte}; }

  Residence locate(const void* address) noexcept override {
    for (const auto& [start, size] : blocks) {
      const u64 offset = static_cast<const u8*>(address) - start;
      if (offset < size) return {Residence::device, 0, size - offset};
    }
    return {};
  }
  void* allocate(u64 bytes, Stream) override {
    return const_cast<u8*>(blocks.emplace(static_cast<u8*>(std::malloc(bytes)), bytes).first->first);
  }
  void deallocate(void* block, Stream) noexcept override {
    blocks.erase(static_cast<u8*>(block));
    std::free(block);
  }
  Memory allocate_pinned(u64 bytes) override { return allocate_host(bytes); }
  void copy(void* to, const void* from, u64 bytes, Stream) override { std::memcpy(to, from, bytes); }

  std::string compiler_identity() override { return {}; }
  std::string compile(const std::string& source) override { return source; }
  Function load(const std::string& image, u32) override {
    for (const ByteCodec& codec : all_byte_codecs()) {
      if (loops::strict_decoder(codec.id).source() == image) return const_cast<ByteCodec*>(&codec);
    }
    return this;
  }
  void launch(Function function, Grid grid, std::span<const std::byte> parameters, Stream) override {
    if (function == this)
      return batches::gather({load_at<const batches::Placement*>(parameters.data()), grid.columns}, nullptr,
                             {});
    auto wave = load_at<zf::WaveParameters>(parameters.data());
    for (const zf::ChunkJob& job : std::span(wave.jobs, grid.columns))
      *wave.outcomes++ =
          static_cast<ByteCodec*>(function)->decode({job.input, job.input_size}, {job.output, job.capacity});
  }

  // All work is done when it is queued.
  Stream create_stream() override { return this; }
  void destroy_stream(Stream) noexcept override {}
  Event record(Stream) override { return this; }
  void destroy_event(Event) noexcept override {}
  bool is_complete(Event) noexcept override { return true; }
  void wait(Stream, Event) override {}
  void wait_for_all(Stream) noexcept override {}
  void finish_event(Event) override {}
  void finish_stream(Stream) override {}

  // No loop needs these.
  Memory reserve_addresses(u64) override { std::abort(); }
  Slab create_slab(u64) override { std::abort(); }
  void release_slab(Slab) noexcept override { std::abort(); }
  void map(u8*, u64, Slab) override { std::abort(); }
  void unmap(u8*, u64) noexcept override { std::abort(); }
  void clear(void*, u64, Stream) override { std::abort(); }
  OwnedEvent record_moment(Stream) override { std::abort(); }
  double seconds_between(Event, Event) override { std::abort(); }
  void launch(Function, Grid, const u64*, u32*, Stream) override { std::abort(); }
} runtime;

}  // namespace

extern "C" {

int cudaMalloc(void** block, size_t bytes) {
  if (!Card::if_open(0) && std::getenv("STAND_IN_IS_HIDDEN") == nullptr)
    Card::substitute(0, std::make_shared<Card>(std::make_unique<StandIn>(), "", ""));
  *block = runtime.allocate(bytes, nullptr);
  ++program_blocks;
  return 0;
}

// It fails if a block that the library took is left.
int cudaFree(void* block) {
  runtime.deallocate(block, nullptr);
  return blocks.size() > --program_blocks ? 1 : 0;
}

int cudaMallocHost(void** block, size_t bytes) { return (*block = std::calloc(bytes, 1)) != nullptr ? 0 : 2; }

int cudaFreeHost(void* block) {
  std::free(block);
  return 0;
}

int cudaMemcpy(void* to, const void* from, size_t bytes, int kind) {
  constexpr int host_to_device = 1;
  constexpr int device_to_host = 2;
  const bool fits = runtime.locate(to).bytes_left >= bytes && runtime.locate(from).kind != Residence::device;
  if (kind == host_to_device && !fits) return 1;
  if (kind == device_to_host && runtime.locate(from).bytes_left < bytes) return 1;
  std::memcpy(to, from, bytes);
  return 0;
}

int cudaMemcpy_ptds(void* to, const void* from, size_t bytes, int kind) {
  return cudaMemcpy(to, from, bytes, kind);
}
int cudaMemcpyAsync(void* to, const void* from, size_t bytes, int kind, void*) {
  return cudaMemcpy(to, from, bytes, kind);
}
int cudaStreamSynchronize(void*) { return 0; }
}
