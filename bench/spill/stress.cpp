// Each buffer is a copy of a slice of pinned memory, and is read back and compared with it. Leases end while
// their copies are still queued, so a spill that does not wait for them gives wrong bytes.
#include "spill/stress.hpp"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <future>
#include <random>
#include <thread>

#include "gpu/gpu.hpp"
#include "synthetic.hpp"
#include "zipflow/spill.hpp"

namespace zipflow::bench {
namespace {

constexpr unsigned stress_threads = 16;
constexpr std::uint64_t stress_budget = 1024 * mib;
constexpr std::uint64_t stress_live_bytes = 3 * stress_budget;
// A lease for every thread takes at most three quarters of the budget.
constexpr std::size_t most_buffer_bytes = 48 * mib;
// For the driver's page tables.
constexpr std::uint64_t driver_slack_bytes = 16 * mib;
constexpr double hang_ms = 20'000;

// The host's tiers are too small for the rest, so that the disk takes part.
SpillOptions stress_options() {
  return {.device = Device::cuda(),
          .device_budget = stress_budget,
          .pinned_budget = stress_budget / 4,
          .pageable_budget = stress_budget / 4,
          .disk_budget = 2 * stress_live_bytes};
}

struct PinnedBuffer {
  HostBuffer memory;
  Pin pinned = pin(memory.bytes());
};

struct StressBuffer {
  SpillHandle handle;
  Bytes contents;
};

// What the threads have in common.
struct StressRun {
  StressRun() {
    for (const char* name : {"skewed", "sorted", "low-cardinality", "bfloat16", "random"}) {
      const Distribution& numbers = distribution(name);
      sources.push_back({numbers.values(2 * most_buffer_bytes / numbers.width)});
    }
  }

  const SpillManager manager{stress_options()};
  std::vector<PinnedBuffer> sources;
  std::vector<StressBuffer> shared;  // only read
  bool may_trim = false;
  std::atomic<bool> stop = false;
  std::atomic<std::uint64_t> checks = 0;
  std::atomic<std::uint64_t> restores = 0;
  std::atomic<std::uint64_t> checked_bytes = 0;
  std::atomic<std::uint64_t> wrong = 0;
};

class StressWorker {
 public:
  StressWorker(StressRun& run, unsigned seed) : run_(run), random_(seed) {}

  void fill() {
    for (std::size_t left = stress_live_bytes / stress_threads; left > 0;) {
      // Some are tiny, and most sizes are odd.
      const std::size_t size =
          std::min(left, 1 + below(most_buffer_bytes >> (below(4) == 0 ? below(20) : 0)));
      write(buffers_.emplace_back(StressBuffer{run_.manager.allocate(size)}));
      left -= size;
    }
    run_.shared.push_back(buffers_.back());
    buffers_.pop_back();
    must(cudaStreamSynchronize(stream_.get()));
  }

  void work() {
    must(cudaSetDevice(0));
    while (!run_.stop) {
      step(buffers_[below(buffers_.size())]);
      ++steps;
    }
    for (const StressBuffer& buffer : buffers_) check(buffer);
  }

  std::atomic<std::uint64_t> steps = 0;

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  void step(StressBuffer& buffer) {
    switch (below(16)) {
      case 0:
        return replace(buffer);
      case 1:
      case 2:
        return write(buffer);
      case 3:
        return buffer.handle.prefetch();
      case 4:
        return buffer.handle.spill(Tier(1 + below(std::size_t(Tier::disk))));
      case 5:
        return buffer.handle.set_priority(int(below(3)));
      case 6:
        return make_room();
      case 7:
        return check(run_.shared[below(run_.shared.size())]);
      default:
        return check(buffer);
    }
  }

  void replace(StressBuffer& buffer) {
    check(buffer);
    buffer.handle = run_.manager.allocate(buffer.handle.size());
    write(buffer);
  }

  void make_room() {
    run_.manager.try_free(below(most_buffer_bytes));
    if (run_.may_trim && below(8) == 0) run_.manager.trim(most_buffer_bytes);
  }

  void write(StressBuffer& buffer) {
    const Bytes source = run_.sources[below(run_.sources.size())].memory.bytes();
    buffer.contents = source.subspan(below(most_buffer_bytes / 8) * 8, buffer.handle.size());
    const SpillLease lease = buffer.handle.lease(stream_.get());
    must(cudaMemcpyAsync(lease.data(), buffer.contents.data(), lease.size(), cudaMemcpyDefault,
                         stream_.get()));
  }

  void check(const StressBuffer& buffer) {
    const Bytes copy = landing_.memory.bytes().first(buffer.contents.size());
    run_.restores += buffer.handle.tier() != Tier::device;
    {
      const SpillLease lease = buffer.handle.lease(stream_.get());
      must(cudaMemcpyAsync(copy.data(), lease.data(), copy.size(), cudaMemcpyDefault, stream_.get()));
    }
    must(cudaStreamSynchronize(stream_.get()));
    run_.wrong += std::memcmp(copy.data(), buffer.contents.data(), copy.size()) != 0;
    run_.checked_bytes += copy.size();
    ++run_.checks;
  }

  StressRun& run_;
  std::mt19937_64 random_;
  const OwnedStream stream_ = make_stream();
  const PinnedBuffer landing_{HostBuffer(most_buffer_bytes)};
  std::vector<StressBuffer> buffers_;
};

std::vector<std::shared_ptr<void>> take_all_gpu_memory() {
  std::vector<std::shared_ptr<void>> blocks;
  for (std::size_t size = std::bit_floor(free_gpu_bytes()); size >= Arena::alignment; size /= 2) {
    for (void* block = nullptr; cudaMalloc(&block, size) == cudaSuccess;)
      blocks.emplace_back(block, cudaFree);
  }
  cudaGetLastError();
  return blocks;
}

// Looks at the budgets, and at each thread's progress, while the threads run.
class StressWatch {
 public:
  explicit StressWatch(const SpillManager& manager) : manager_(manager) {}

  void look(const std::deque<StressWorker>& workers) {
    const SpillCounters now = manager_.counters();
    for (const TierCounters& tier : {now.device, now.compressed, now.pinned, now.pageable, now.disk}) {
      exceeded_ |= std::max(tier.bytes, tier.peak_bytes) > tier.budget;
    }
    exceeded_ |= now.pool_bytes > stress_budget;
    least_free_ = std::min(least_free_, free_gpu_bytes());
    for (std::size_t index = 0; index < workers.size(); ++index) {
      auto& [steps, since] = progress_[index];
      if (const std::uint64_t latest = workers[index].steps; std::exchange(steps, latest) != latest)
        since = {};
      longest_step_ms_ = std::max(longest_step_ms_, since.ms());
    }
  }

  // `others` is what something else than the manager has taken on the GPU since this object was made.
  void judge(Result& result, std::uint64_t others) const {
    const std::uint64_t peak = first_free_ - std::min(first_free_, least_free_ + others);
    if (exceeded_) log("the counters show a tier over its budget");
    if (peak > stress_budget + driver_slack_bytes) log("the driver shows the pool over its budget");
    result.verified &= !exceeded_ && peak <= stress_budget + driver_slack_bytes;
    result.fields.insert({{"budget_bytes", stress_budget},
                          {"peak_gpu_bytes", peak},
                          {"least_free_bytes", least_free_},
                          {"longest_step_ms", longest_step_ms_}});
  }

 private:
  const SpillManager& manager_;
  const std::uint64_t first_free_ = free_gpu_bytes();
  std::uint64_t least_free_ = first_free_;
  bool exceeded_ = false;
  std::array<std::pair<std::uint64_t, Stopwatch>, stress_threads> progress_{};
  double longest_step_ms_ = 0;
};

// Runs until the time is over or a thread throws. Threads that hang cannot be joined.
void run_workers(StressRun& run, std::deque<StressWorker>& workers, StressWatch& watch, double seconds) {
  const Stopwatch clock;
  std::vector<std::future<void>> threads;
  threads.reserve(workers.size() + 1);
  for (StressWorker& worker : workers)
    threads.push_back(std::async(std::launch::async, [&] { worker.work(); }));
  threads.push_back(std::async(std::launch::async, [&] {
    for (; !run.stop; std::this_thread::sleep_for(std::chrono::milliseconds(5))) watch.look(workers);
  }));
  const auto has_ended = [](const std::future<void>& thread) {
    return thread.wait_for(std::chrono::milliseconds(1)) == std::future_status::ready;
  };
  while (clock.ms() < 1e3 * seconds && std::ranges::none_of(threads, has_ended)) {
  }
  run.stop = true;
  for (const Stopwatch ending; !std::ranges::all_of(threads, has_ended);) {
    if (ending.ms() < hang_ms) continue;
    log("FAILED spill: a thread hangs");
    std::_Exit(EXIT_FAILURE);
  }
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace

Result measure_stress(double seconds, bool full_card) {
  StressRun run;
  run.may_trim = !full_card;
  std::deque<StressWorker> workers;
  for (unsigned seed = 0; seed < stress_threads; ++seed) workers.emplace_back(run, seed);
  StressWatch watch(run.manager);
  for (StressWorker& worker : workers) worker.fill();

  const std::uint64_t free = free_gpu_bytes();
  const auto ballast = full_card ? take_all_gpu_memory() : std::vector<std::shared_ptr<void>>();
  const std::uint64_t ballast_bytes = free - free_gpu_bytes();
  const double time = wall_ms([&] { run_workers(run, workers, watch, seconds); });

  const SpillCounters counters = run.manager.counters();
  if (run.wrong > 0)
    log(fmt::format("{} of {} leases held wrong bytes", run.wrong.load(), run.checks.load()));
  Result result{.timing = Timing::of({time}),
                .raw_bytes = run.checked_bytes,
                .verified = run.wrong == 0 && run.restores > 0,
                .fields = {{"checks", run.checks.load()},
                           {"restores", run.restores.load()},
                           {"compressed_arrivals", counters.compressed.arrivals},
                           {"pinned_arrivals", counters.pinned.arrivals},
                           {"pageable_arrivals", counters.pageable.arrivals},
                           {"disk_arrivals", counters.disk.arrivals}}};
  watch.judge(result, ballast_bytes);
  return result;
}

}  // namespace zipflow::bench
