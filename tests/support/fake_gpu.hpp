// A GPU made of host memory and the emulator, as unhelpful as CUDA allows: work runs late, streams interleave
// at random, new memory holds junk, and memory is usable only between its allocation and its release in
// stream order.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <set>

#include "device/card.hpp"
#include "device/host.hpp"
#include "zipflow/error.hpp"

namespace zipflow::testing {

struct FakeCounters {
  detail::u64 calls = 0;  // that can fail
  detail::u64 device_bytes = 0;
  detail::u64 peak_device_bytes = 0;
  detail::u64 pinned_allocations = 0;
  detail::u64 pinned_bytes = 0;
  detail::u64 slab_calls = 0;  // to create, map, unmap or release
  detail::u64 copied_bytes = 0;
  detail::u64 compiles = 0;
  detail::u64 launches = 0;
  detail::u64 timings = 0;
  unsigned open_streams = 0;
  int open_events = 0;
  std::set<Stream> launch_streams;
  std::set<Stream> copy_streams;
};

// A launch, as a model of its time sees it.
struct FakeLaunch {
  std::string_view source;  // empty if kernels run
  detail::u32 shared_percent;
  detail::Grid grid;
};

// Times for a clock that only the fake GPU's work moves, one operation after another.
struct FakeCosts {
  std::function<double(const FakeLaunch&)> kernel_seconds;
  double link_bytes_per_second = 50e9;
  // Otherwise nothing is compiled or run, and so a whole search takes no time. The cache must be off.
  bool runs_kernels = true;
};

class FakeGpu final : public detail::Gpu {
 public:
  using u64 = detail::u64;

  explicit FakeGpu(u64 seed) : random_(seed) {}
  ~FakeGpu() override;

  // Tests may change these between calls into the library.
  FakeCounters counters;
  u64 memory_cap = ~u64{0};
  u64 laziness = 8;  // work runs unasked once in so many calls that queue some
  u64 pinned_cap = ~u64{0};
  u64 page_table_bytes = 0;  // that must be free for a slab to be mapped
  detail::MemoryTraits traits{.total_bytes = 1024 * detail::mebibyte, .granularity = 64 * detail::kibibyte};
  ErrorCode failure = ErrorCode::device;
  u64 failing_call = 0;  // the call that throws when `counters.calls` reaches it

  // Called before each compile and each launch, which fail if they throw. A launch that gets false does
  // nothing.
  std::function<void(const std::string& source)> on_compile;
  std::function<bool(detail::Grid grid)> on_launch;
  std::optional<FakeCosts> costs;

  std::string identity = "fake";

  GpuInfo info() const override { return {0, "fake", 90, memory_cap}; }
  detail::CardLimits limits() const override { return {.processors = 1}; }
  std::string card_identity() const override { return identity; }
  detail::Residence locate(const void* address) noexcept override;
  detail::MemoryTraits memory_traits() override;
  void* allocate(u64 bytes, Stream stream) override;
  void deallocate(void* block, Stream stream) noexcept override;
  detail::Memory allocate_pinned(u64 bytes) override;
  detail::Memory reserve_addresses(u64 bytes) override;
  detail::Slab create_slab(u64 bytes) override;
  void release_slab(detail::Slab slab) noexcept override;
  void map(detail::u8* address, u64 bytes, detail::Slab slab) override;
  void unmap(detail::u8* address, u64 bytes) noexcept override;
  Stream create_stream() override;
  void destroy_stream(Stream stream) noexcept override;
  detail::Event record(Stream stream) override;
  void destroy_event(detail::Event event) noexcept override;
  bool is_complete(detail::Event event) noexcept override;
  void wait(Stream stream, detail::Event event) override;
  void wait_for_all(Stream stream) noexcept override;
  void finish_event(detail::Event event) override;
  void finish_stream(Stream stream) override;
  void copy(void* to, const void* from, u64 bytes, Stream stream) override;
  void clear(void* block, u64 bytes, Stream stream) override;
  detail::OwnedEvent record_moment(Stream stream) override { return detail::record_event(*this, stream); }
  double seconds_between(detail::Event earlier, detail::Event later) override;
  std::string compiler_identity() override;
  std::string compile(const std::string& source) override;
  detail::Function load(const std::string& image, detail::u32 shared_percent) override;
  void launch(detail::Function function, detail::Grid grid, const u64* arguments, detail::u32* status,
              Stream stream) override;
  void launch(detail::Function function, detail::Grid grid, std::span<const std::byte> parameters,
              Stream stream) override;

  // Queues host code as if it were a kernel.
  void launch(Stream stream, std::function<void()> run) { enqueue_kernel({1, 1, 1}, stream, std::move(run)); }

 private:
  using Clock = std::chrono::steady_clock;
  // When its stream reached it.
  using Flag = std::shared_ptr<std::optional<Clock::time_point>>;

  struct Operation {
    std::function<void()> run;
    Flag needs;
  };

  // Counts the call, and fails it if its turn has come.
  std::unique_lock<std::mutex> enter();
  void charge(u64 bytes);
  void enqueue(Stream stream, Operation operation);
  void enqueue_kernel(detail::Grid grid, Stream stream, std::function<void()> run);
  void launch_emulated(detail::Function function, detail::Grid grid, Stream stream,
                       std::function<void()> run);
  Clock::time_point now() const;
  bool step();
  void run_until(const std::function<bool()>& done);

  std::mutex mutex_;
  std::mt19937_64 random_;
  std::map<Stream, std::deque<Operation>> queues_;
  detail::HostBackend pages_;
  std::map<const void*, u64> sizes_;  // of blocks and mapped slabs
  std::map<const void*, u64> pinned_sizes_;
  std::map<detail::Slab, u64> slab_sizes_;
  detail::Slab slabs_made_ = 0;
  u64 streams_made_ = 0;
  double modelled_seconds_ = 0;
  std::set<std::pair<std::string, detail::u32>> unrun_kernels_;  // sources and shared percents
};

// Makes a fake GPU device 0 while it lives. Emulated kernels are kept in the build folder unless `cache` says
// otherwise, and what is tuned only in memory.
class FakeCard {
 public:
  explicit FakeCard(detail::u64 seed = 1, const std::filesystem::path& cache = ZIPFLOW_EMULATOR_CACHE,
                    const std::filesystem::path& tuning = {});
  ~FakeCard() { detail::Card::substitute(0, nullptr); }
  FakeCard(const FakeCard&) = delete;
  FakeCard& operator=(const FakeCard&) = delete;

  FakeGpu* gpu() const { return gpu_; }
  FakeGpu* operator->() const { return gpu_; }

 private:
  FakeGpu* gpu_;
};

}  // namespace zipflow::testing
