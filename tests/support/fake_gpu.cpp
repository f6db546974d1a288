#include "support/fake_gpu.hpp"

#include <sanitizer/asan_interface.h>

#include "base/error.hpp"
#include "support/emulator.hpp"

namespace zipflow::testing {

using namespace detail;

namespace {

constexpr int junk = 0xa5;
constexpr u32 max_grid_rows = 65535;

u8* allocate_junk(u64 bytes) {
  void* block = nullptr;
  if (posix_memalign(&block, memory_alignment, bytes) != 0)
    fail(ErrorCode::out_of_memory, "the fake GPU is out of memory");
  return static_cast<u8*>(std::memset(block, junk, bytes));
}

u64 bytes_left_in(const std::map<const void*, u64>& blocks, const void* address) {
  auto block = blocks.upper_bound(address);
  if (block == blocks.begin()) return 0;
  --block;
  const u64 offset = reinterpret_cast<u64>(address) - reinterpret_cast<u64>(block->first);
  return block->second - std::min(offset, block->second);
}

}  // namespace

FakeGpu::~FakeGpu() {
  while (step()) {
  }
}

std::unique_lock<std::mutex> FakeGpu::enter() {
  std::unique_lock lock(mutex_);
  if (++counters.calls == failing_call) fail(failure, "the fake GPU failed call {}", failing_call);
  return lock;
}

void FakeGpu::enqueue(Stream stream, Operation operation) {
  queues_[stream].push_back(std::move(operation));
  if (random_() % laziness == 0) step();
}

// Runs a burst from one stream that is free to go, so that a stream can get far ahead of another.
bool FakeGpu::step() {
  const auto is_ready = [](const std::deque<Operation>& queue) {
    return !queue.empty() && (!queue.front().needs || queue.front().needs->has_value());
  };
  std::vector<std::deque<Operation>*> ready;
  for (auto& [stream, queue] : queues_) {
    if (is_ready(queue)) ready.push_back(&queue);
  }
  if (ready.empty()) return false;
  std::deque<Operation>& queue = *ready[random_() % ready.size()];
  for (u64 left = u64{1} << random_() % 7; left > 0 && is_ready(queue); --left) {
    if (queue.front().run) queue.front().run();
    queue.pop_front();
  }
  return true;
}

void FakeGpu::run_until(const std::function<bool()>& done) {
  while (!done()) {
    if (!step()) throw std::logic_error("the fake GPU is deadlocked");
  }
}

void FakeGpu::charge(u64 bytes) {
  if (bytes > memory_cap - counters.device_bytes)
    fail(ErrorCode::out_of_memory, "the fake GPU is out of memory");
  counters.device_bytes += bytes;
  counters.peak_device_bytes = std::max(counters.peak_device_bytes, counters.device_bytes);
}

Residence FakeGpu::locate(const void* address) noexcept {
  const std::lock_guard lock(mutex_);
  if (const u64 left = bytes_left_in(sizes_, address)) return {Residence::device, 0, left};
  const u64 left = bytes_left_in(pinned_sizes_, address);
  return {left != 0 ? Residence::shared : Residence::pageable, 0, left};
}

MemoryTraits FakeGpu::memory_traits() {
  const auto lock = enter();
  traits.free_bytes = std::min(memory_cap - counters.device_bytes, traits.total_bytes);
  return traits;
}

void* FakeGpu::allocate(u64 bytes, Stream stream) {
  const auto lock = enter();
  charge(bytes);
  u8* block = allocate_junk(bytes);
  ASAN_POISON_MEMORY_REGION(block, bytes);
  enqueue(stream, {[=] { ASAN_UNPOISON_MEMORY_REGION(block, bytes); }});
  sizes_[block] = bytes;
  return block;
}

void FakeGpu::deallocate(void* block, Stream stream) noexcept {
  const std::lock_guard lock(mutex_);
  counters.device_bytes -= sizes_.extract(block).mapped();
  enqueue(stream, {[=] { std::free(block); }});
}

Memory FakeGpu::allocate_pinned(u64 bytes) {
  const auto lock = enter();
  if (bytes > pinned_cap - counters.pinned_bytes) fail(ErrorCode::out_of_memory, "cannot pin host memory");
  ++counters.pinned_allocations;
  counters.pinned_bytes += bytes;
  u8* block = allocate_junk(bytes);
  pinned_sizes_[block] = bytes;
  return {block, [this](u8* pinned) {
            const std::lock_guard freeing(mutex_);
            counters.pinned_bytes -= pinned_sizes_.extract(pinned).mapped();
            std::free(pinned);
          }};
}

Memory FakeGpu::reserve_addresses(u64 bytes) {
  const auto lock = enter();
  return pages_.reserve_addresses(bytes);
}

Slab FakeGpu::create_slab(u64 bytes) {
  const auto lock = enter();
  ++counters.slab_calls;
  charge(bytes);
  slab_sizes_[++slabs_made_] = bytes;
  return slabs_made_;
}

void FakeGpu::release_slab(Slab slab) noexcept {
  const std::lock_guard lock(mutex_);
  ++counters.slab_calls;
  counters.device_bytes -= slab_sizes_.at(slab);
  slab_sizes_.erase(slab);
}

void FakeGpu::map(u8* address, u64 bytes, Slab slab) {
  const auto lock = enter();
  ++counters.slab_calls;
  if (page_table_bytes > memory_cap - counters.device_bytes)
    fail(ErrorCode::out_of_memory, "the fake GPU has no room for page tables");
  if (slab_sizes_.at(slab) != bytes || !sizes_.emplace(address, bytes).second)
    throw std::logic_error("CUDA would refuse this mapping");
  pages_.map(address, bytes, slab);
  std::memset(address, junk, bytes);
}

// Work that is still queued on the slab will crash.
void FakeGpu::unmap(u8* address, u64 bytes) noexcept {
  const std::lock_guard lock(mutex_);
  ++counters.slab_calls;
  sizes_.erase(address);
  pages_.unmap(address, bytes);
}

Stream FakeGpu::create_stream() {
  const auto lock = enter();
  ++counters.open_streams;
  return reinterpret_cast<Stream>(++streams_made_);
}

void FakeGpu::destroy_stream(Stream) noexcept {
  const std::lock_guard lock(mutex_);
  --counters.open_streams;
}

FakeGpu::Clock::time_point FakeGpu::now() const {
  if (!costs) return Clock::now();
  return Clock::time_point(
      std::chrono::round<Clock::duration>(std::chrono::duration<double>(modelled_seconds_)));
}

Event FakeGpu::record(Stream stream) {
  const auto lock = enter();
  const Flag reached = std::make_shared<Flag::element_type>();
  enqueue(stream, {[this, reached] { *reached = now(); }});
  ++counters.open_events;
  return new Flag(reached);
}

void FakeGpu::destroy_event(Event event) noexcept {
  const std::lock_guard lock(mutex_);
  --counters.open_events;
  delete static_cast<Flag*>(event);
}

bool FakeGpu::is_complete(Event event) noexcept {
  const std::lock_guard lock(mutex_);
  return (*static_cast<Flag*>(event))->has_value();
}

double FakeGpu::seconds_between(Event earlier, Event later) {
  const auto lock = enter();
  ++counters.timings;
  const auto time = [](Event event) { return (*static_cast<Flag*>(event))->value(); };
  return std::chrono::duration<double>(time(later) - time(earlier)).count();
}

void FakeGpu::wait(Stream stream, Event event) {
  const auto lock = enter();
  enqueue(stream, {nullptr, *static_cast<Flag*>(event)});
}

void FakeGpu::wait_for_all(Stream stream) noexcept {
  const std::lock_guard lock(mutex_);
  std::vector<Flag> ends;
  for (auto& [other, queue] : queues_) {
    const Flag reached = ends.emplace_back(std::make_shared<Flag::element_type>());
    queue.push_back({[reached] { *reached = Clock::now(); }});
  }
  for (const Flag& reached : ends) enqueue(stream, {nullptr, reached});
}

// As with CUDA, a wait that reports an error has still waited.
void FakeGpu::finish_event(Event event) {
  {
    const std::lock_guard lock(mutex_);
    run_until([&] { return (*static_cast<Flag*>(event))->has_value(); });
  }
  enter();
}

void FakeGpu::finish_stream(Stream stream) {
  {
    const std::lock_guard lock(mutex_);
    run_until([&] { return queues_[stream].empty(); });
  }
  enter();
}

void FakeGpu::copy(void* to, const void* from, u64 bytes, Stream stream) {
  const auto lock = enter();
  if (to < static_cast<const u8*>(from) + bytes && from < static_cast<u8*>(to) + bytes)
    throw std::logic_error("a copy overlaps itself");
  counters.copied_bytes += bytes;
  counters.copy_streams.insert(stream);
  enqueue(stream, {[=, this] {
            std::memcpy(to, from, bytes);
            if (costs) modelled_seconds_ += bytes / costs->link_bytes_per_second;
          }});
}

void FakeGpu::clear(void* block, u64 bytes, Stream stream) {
  const auto lock = enter();
  enqueue(stream, {[=] { std::memset(block, 0, bytes); }});
}

std::string FakeGpu::compiler_identity() { return emulator_identity(); }

std::string FakeGpu::compile(const std::string& source) {
  {
    const auto lock = enter();
    ++counters.compiles;
  }
  if (on_compile) on_compile(source);
  return costs && !costs->runs_kernels ? source : compile_for_emulator(source);
}

Function FakeGpu::load(const std::string& image, u32 shared_percent) {
  const auto lock = enter();
  if (!costs || costs->runs_kernels) return load_into_emulator(image);
  return const_cast<std::pair<std::string, u32>*>(&*unrun_kernels_.emplace(image, shared_percent).first);
}

void FakeGpu::enqueue_kernel(Grid grid, Stream stream, std::function<void()> run) {
  const auto lock = enter();
  if (grid.columns == 0 || grid.rows == 0 || grid.rows > max_grid_rows)
    fail(ErrorCode::device, "CUDA would refuse this grid");
  ++counters.launches;
  counters.launch_streams.insert(stream);
  enqueue(stream, {std::move(run)});
}

void FakeGpu::launch_emulated(Function function, Grid grid, Stream stream, std::function<void()> run) {
  FakeLaunch launch{.grid = grid};
  const bool is_emulated = !costs || costs->runs_kernels;
  if (!is_emulated)
    std::tie(launch.source, launch.shared_percent) = *static_cast<std::pair<std::string, u32>*>(function);
  const bool runs = (!on_launch || on_launch(grid)) && is_emulated;
  enqueue_kernel(grid, stream, [=, this, run = std::move(run)] {
    if (runs) run();
    if (costs) modelled_seconds_ += costs->kernel_seconds(launch);
  });
}

void FakeGpu::launch(Function function, Grid grid, const u64* arguments, u32* status, Stream stream) {
  launch_emulated(function, grid, stream, [=, this] { emulate(function, grid, arguments, status, random_); });
}

// An emulated kernel takes its struct by reference.
void FakeGpu::launch(Function function, Grid grid, std::span<const std::byte> parameters, Stream stream) {
  std::vector<u64> copy(divide_up(parameters.size(), sizeof(u64)));
  std::memcpy(copy.data(), parameters.data(), parameters.size());
  launch_emulated(function, grid, stream,
                  [=, this] { emulate(function, grid, copy.data(), nullptr, random_); });
}

FakeCard::FakeCard(u64 seed, const std::filesystem::path& cache, const std::filesystem::path& tuning) {
  auto gpu = std::make_unique<FakeGpu>(seed);
  gpu_ = gpu.get();
  Card::substitute(0, std::make_shared<Card>(std::move(gpu), cache, tuning));
}

}  // namespace zipflow::testing
