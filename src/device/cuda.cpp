#include "device/cuda.hpp"

#include <link.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <mutex>

#include "compiler/source.hpp"
#include "device/driver.hpp"
#include "device/nvrtc.hpp"

namespace zipflow::detail {
namespace {

constexpr int oldest_architecture = 80;
constexpr int oldest_cuda = 12000;
constexpr std::size_t most_idle_events = 1024;

const Driver* open_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY);
  if (library == nullptr) fail(ErrorCode::no_device, "no NVIDIA driver: libcuda.so.1 was not found");
  auto driver = std::make_unique<Driver>(Driver{library});
  try {
    driver->check(driver->init(0), "cannot start the NVIDIA driver");
  } catch (const Error& error) {
    throw Error(ErrorCode::no_device, error.what());
  }
  return driver.release();
}

int attribute(int device, int which) {
  int value = 0;
  Driver::get().check(Driver::get().device_attribute(&value, which, device), "cannot query the GPU");
  return value;
}

int device_at(int index) {
  int device = 0;
  Driver::get().check(Driver::get().device_get(&device, index), "cannot query the GPU");
  return device;
}

CardLimits limits_of(int device) {
  const auto read = [&](int which) { return static_cast<u32>(attribute(device, which)); };
  return {.processors = read(Driver::processors),
          .threads = read(Driver::processor_threads),
          .blocks = read(Driver::processor_blocks),
          .registers = read(Driver::processor_registers),
          .shared_bytes = read(Driver::processor_shared_bytes),
          .block_threads = read(Driver::block_threads),
          .block_shared_bytes = read(Driver::block_shared_bytes),
          .reserved_shared_bytes = read(Driver::reserved_shared_bytes)};
}

// The library's real name ends in the driver's version, which no call gives.
std::string driver_build() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(Driver::get().init), &library);
  std::error_code ignored;
  return std::filesystem::canonical(library.dli_fname != nullptr ? library.dli_fname : "", ignored)
      .filename();
}

std::string identity_of(const GpuInfo& gpu) {
  const int device = device_at(gpu.index);
  return fmt::format("sm_{}, {} processors, {} bytes on {} bits, {} of cache, host pages {}, CUDA {} {}",
                     gpu.architecture, attribute(device, Driver::processors), gpu.memory_bytes,
                     attribute(device, Driver::memory_bus_bits), attribute(device, Driver::l2_cache_bytes),
                     attribute(device, Driver::uses_host_page_tables), cuda_version(), driver_build());
}

class CudaGpu final : public Gpu {
 public:
  explicit CudaGpu(GpuInfo info)
      : info_(std::move(info)),
        nvrtc_(Nvrtc::find(cuda_version() / 1000)),
        has_pools_(attribute(device_at(info_.index), Driver::memory_pools_supported) != 0),
        can_register_(attribute(device_at(info_.index), Driver::can_use_registered_host_pointer) != 0) {
    driver_.check(driver_.context_retain(&context_, device_at(info_.index)), "cannot open the GPU");
    idle_events_.reserve(most_idle_events);
  }

  GpuInfo info() const override { return info_; }
  CardLimits limits() const override { return limits_of(location_.device); }
  std::string card_identity() const override { return identity_; }
  Residence locate(const void* address) noexcept override { return locate_in_driver(address); }

  MemoryTraits memory_traits() override {
    std::size_t free = 0;
    std::size_t total = 0;
    std::size_t granularity = 0;
    const Driver::SlabProperties properties{.location = location_};
    driver_.check(call(driver_.memory_info, &free, &total), "cannot query the GPU");
    driver_.check(call(driver_.granularity, &granularity, &properties, 0), "cannot map the GPU's memory");
    return {total, free, granularity, attribute(location_.device, Driver::integrated) != 0,
            attribute(location_.device, Driver::uses_host_page_tables) != 0};
  }

  void* allocate(u64 bytes, Stream stream) override {
    void* block = nullptr;
    const int result = has_pools_ ? call(driver_.allocate_async, &block, bytes, stream)
                                  : call(driver_.allocate, &block, bytes);
    if (result != 0) driver_.check(result, fmt::format("cannot allocate {} bytes on the GPU", bytes).c_str());
    return block;
  }

  void deallocate(void* block, Stream stream) noexcept override {
    has_pools_ ? call(driver_.free_async, block, stream) : call(driver_.free, block);
  }

  // Registering huge pages is about ten times faster than having the driver allocate.
  Memory allocate_pinned(u64 bytes) override {
    if (can_register_ && bytes >= 2 * mebibyte) {
      const Memory pages = map_pages(bytes);
      if (call(driver_.host_register, pages.get(), bytes, Driver::host_portable_and_mapped) == 0) {
        return {pages.get(), [this, pages](u8* block) { call(driver_.host_unregister, block); }};
      }
    }
    void* block = nullptr;
    driver_.check(call(driver_.host_allocate, &block, bytes, Driver::host_portable_and_mapped),
                  "cannot pin host memory");
    return {static_cast<u8*>(block), [this](u8* pinned) { call(driver_.host_free, pinned); }};
  }

  Memory reserve_addresses(u64 bytes) override {
    void* start = nullptr;
    driver_.check(call(driver_.address_reserve, &start, bytes, 0U, nullptr, 0U), "cannot reserve addresses");
    return {static_cast<u8*>(start),
            [this, bytes](u8* address) { call(driver_.address_free, address, bytes); }};
  }

  Slab create_slab(u64 bytes) override {
    Slab slab = 0;
    const Driver::SlabProperties properties{.location = location_};
    driver_.check(call(driver_.slab_create, &slab, bytes, &properties, 0U), "cannot allocate on the GPU");
    return slab;
  }

  void map(u8* address, u64 bytes, Slab slab) override {
    driver_.check(call(driver_.map, address, bytes, 0U, slab, 0U), "cannot map the GPU's memory");
    const Driver::Access access{location_};
    const int result = call(driver_.set_access, address, bytes, &access, 1U);
    if (result != 0) unmap(address, bytes);
    driver_.check(result, "cannot map the GPU's memory");
  }

  void unmap(u8* address, u64 bytes) noexcept override { call(driver_.unmap, address, bytes); }
  void release_slab(Slab slab) noexcept override { call(driver_.slab_release, slab); }

  Stream create_stream() override {
    Stream stream = nullptr;
    driver_.check(call(driver_.stream_create, &stream, Driver::stream_non_blocking),
                  "cannot create a stream");
    return stream;
  }

  Event record(Stream stream) override {
    Event event = idle_or_new_event();
    const int result = call(driver_.event_record, event, stream);
    if (result != 0) destroy_event(event);
    driver_.check(result, "cannot record an event");
    return event;
  }

  OwnedEvent record_moment(Stream stream) override {
    Event event = nullptr;
    driver_.check(call(driver_.event_create, &event, 0U), "cannot create an event");
    OwnedEvent moment(event, [this](Event created) { call(driver_.event_destroy, created); });
    driver_.check(call(driver_.event_record, event, stream), "cannot record an event");
    return moment;
  }

  double seconds_between(Event earlier, Event later) override {
    float milliseconds = 0;
    driver_.check(call(driver_.event_elapsed, &milliseconds, earlier, later), "cannot read the GPU's clock");
    return milliseconds / 1e3;
  }

  void destroy_stream(Stream stream) noexcept override { call(driver_.stream_destroy, stream); }
  // Events are kept, so that recording one needs no memory.
  void destroy_event(Event event) noexcept override {
    const std::lock_guard lock(mutex_);
    if (idle_events_.size() < most_idle_events) return idle_events_.push_back(event);
    call(driver_.event_destroy, event);
  }
  bool is_complete(Event event) noexcept override { return call(driver_.event_query, event) == 0; }
  void wait(Stream stream, Event event) override {
    driver_.check(call(driver_.stream_wait, stream, event, 0U), "cannot order streams");
  }
  void wait_for_all(Stream stream) noexcept override {
    Event event = nullptr;
    const bool is_queued = driver_.context_record != nullptr &&
                           call(driver_.event_create, &event, Driver::event_without_timing) == 0 &&
                           call(driver_.context_record, context_, event) == 0 &&
                           call(driver_.stream_wait, stream, event, 0U) == 0;
    if (event != nullptr) call(driver_.event_destroy, event);
    if (!is_queued) call(driver_.context_synchronize);
  }
  void finish_event(Event event) override {
    driver_.check(call(driver_.event_synchronize, event), "the GPU failed");
  }
  void finish_stream(Stream stream) override {
    driver_.check(call(driver_.stream_synchronize, stream), "the GPU failed");
  }

  void copy(void* to, const void* from, u64 bytes, Stream stream) override {
    driver_.check(call(driver_.copy, to, from, bytes, stream), "cannot copy");
  }
  // The link idles for some microseconds after each copy, but not within a batch.
  void copy_all(std::span<const Copy> copies, Stream stream) override {
    if (copies.size() < 2 || driver_.copy_batch == nullptr) return Gpu::copy_all(copies, stream);
    std::vector<void*> targets;
    std::vector<const void*> sources;
    std::vector<std::size_t> sizes;
    for (const Copy& one : copies) {
      targets.push_back(one.to);
      sources.push_back(one.from);
      sizes.push_back(one.bytes);
    }
    const Driver::CopyAttributes attributes;
    const std::size_t first = 0;
    driver_.check(call(driver_.copy_batch, targets.data(), sources.data(), sizes.data(), copies.size(),
                       &attributes, &first, std::size_t{1}, stream),
                  "cannot copy");
  }
  void clear(void* block, u64 bytes, Stream stream) override {
    driver_.check(call(driver_.fill, block, u8{0}, bytes, stream), "cannot clear memory");
  }

  std::string compiler_identity() override { return nvrtc_.identity(info_.architecture); }
  std::string compile(const std::string& source) override {
    return nvrtc_.compile(source, info_.architecture);
  }

  Function load(const std::string& image, u32 shared_percent) override {
    void* module = nullptr;
    Function function = nullptr;
    driver_.check(call(driver_.module_load, &module, image.data()), "cannot load a kernel");
    driver_.check(call(driver_.module_function, &function, module, kernel_name), "cannot load a kernel");
    if (shared_percent != 0) {
      driver_.check(call(driver_.function_set, function, Driver::function_shared_percent,
                         static_cast<int>(shared_percent)),
                    "cannot load a kernel");
    }
    return function;
  }

  void launch(Function function, Grid grid, const u64* arguments, u32* status, Stream stream) override {
    launch(function, grid, std::array<const void*, 2>{&arguments, &status}.data(), stream);
  }
  void launch(Function function, Grid grid, std::span<const std::byte> parameters, Stream stream) override {
    launch(function, grid, std::array<const void*, 1>{parameters.data()}.data(), stream);
  }

 private:
  Event idle_or_new_event() {
    Event event = nullptr;
    if (const std::lock_guard lock(mutex_); !idle_events_.empty()) {
      event = idle_events_.back();
      idle_events_.pop_back();
      return event;
    }
    driver_.check(call(driver_.event_create, &event, Driver::event_without_timing), "cannot create an event");
    return event;
  }

  void launch(Function function, Grid grid, const void** parameters, Stream stream) {
    driver_.check(call(driver_.launch, function, grid.columns, grid.rows, 1U, grid.threads, 1U, 1U, 0U,
                       stream, parameters, nullptr),
                  "cannot launch a kernel");
  }

  // Leaves the calling thread's current context as it was.
  template <class Call, class... Arguments>
  int call(Call function, Arguments... arguments) const noexcept {
    if (const int failure = driver_.context_push(context_)) return failure;
    const int result = function(arguments...);
    void* popped = nullptr;
    driver_.context_pop(&popped);
    return result;
  }

  const Driver& driver_ = Driver::get();
  GpuInfo info_;
  std::string identity_ = identity_of(info_);
  const Nvrtc& nvrtc_;
  bool has_pools_;
  bool can_register_;
  Driver::Location location_{.device = device_at(info_.index)};
  std::mutex mutex_;
  std::vector<Event> idle_events_;
  // Never released: the driver may be gone by the time that static objects are destroyed.
  void* context_ = nullptr;
};

}  // namespace

const Driver& Driver::get() {
  static const Driver* const driver = open_driver();
  return *driver;
}

const Driver* Driver::if_loaded() noexcept try {
  if (!driver_is_loaded()) return nullptr;
  static const Driver driver{dlopen("libcuda.so.1", RTLD_LAZY)};
  return &driver;
} catch (...) {
  return nullptr;
}

void Driver::check(int result, const char* action) const {
  if (result == 0) return;
  const char* text = nullptr;
  error_text(result, &text);
  fail(result == out_of_memory ? ErrorCode::out_of_memory : ErrorCode::device, "{}: {} (CUDA error {})",
       action, text != nullptr ? text : "unknown", result);
}

int cuda_version() {
  int version = 0;
  Driver::get().check(Driver::get().version(&version), "cannot query the driver");
  return version;
}

std::vector<GpuInfo> list_gpus() {
  const Driver& driver = Driver::get();
  int count = 0;
  driver.check(driver.device_count(&count), "cannot count GPUs");
  std::vector<GpuInfo> gpus;
  for (int index = 0; index < count; ++index) {
    const int device = device_at(index);
    std::array<char, 256> name{};
    std::size_t memory = 0;
    driver.check(driver.device_name(name.data(), name.size() - 1, device), "cannot query the GPU");
    driver.check(driver.device_memory(&memory, device), "cannot query the GPU");
    const int architecture = 10 * attribute(device, Driver::compute_capability_major) +
                             attribute(device, Driver::compute_capability_minor);
    gpus.push_back({index, name.data(), architecture, memory});
  }
  return gpus;
}

// Much quicker than asking dlopen, which searches the disk for a library that is not loaded.
bool driver_is_loaded() {
  static std::atomic<bool> seen = false;
  const auto is_driver = [](dl_phdr_info* library, std::size_t, void*) -> int {
    return std::strstr(library->dlpi_name, "libcuda.so") != nullptr;
  };
  if (!seen && dl_iterate_phdr(is_driver, nullptr) != 0) seen = true;
  return seen;
}

Residence locate_in_driver(const void* address) noexcept {
  const Driver* driver = Driver::if_loaded();
  if (driver == nullptr) return {};
  u32 type = 0;
  u32 managed = 0;
  int index = 0;
  u64 start = 0;
  u64 size = 0;
  const std::array names{Driver::pointer_memory_type, Driver::pointer_is_managed, Driver::pointer_device,
                         Driver::pointer_range_start, Driver::pointer_range_size};
  std::array<void*, names.size()> values{&type, &managed, &index, &start, &size};
  if (driver->pointer_attributes(names.size(), names.data(), values.data(), address) != 0 || type == 0)
    return {};
  const u64 bytes_left = size - std::min(reinterpret_cast<u64>(address) - start, size);
  if (type != Driver::device_memory_type || managed != 0) return {Residence::shared, 0, bytes_left};
  return {Residence::device, index, bytes_left};
}

std::unique_ptr<Gpu> open_cuda_gpu(int index) {
  if (cuda_version() < oldest_cuda)
    fail(ErrorCode::no_device, "the NVIDIA driver is too old: CUDA 12 or later is needed");
  const std::vector<GpuInfo> gpus = list_gpus();
  if (index < 0 || index >= static_cast<int>(gpus.size())) {
    fail(ErrorCode::no_device, "there is no GPU {}; the driver sees {}", index, gpus.size());
  }
  if (gpus[index].architecture < oldest_architecture) {
    fail(ErrorCode::no_device, "{} is sm_{}; sm_{} or later is needed", gpus[index].name,
         gpus[index].architecture, oldest_architecture);
  }
  return std::make_unique<CudaGpu>(gpus[index]);
}

}  // namespace zipflow::detail
