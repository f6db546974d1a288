// The C functions for bytes, devices, allocators, stops and traces.
#include "api/c/handles.hpp"

namespace zipflow::detail::c {

namespace {

struct OwnedBytes : zipflow_bytes {
  std::vector<std::byte> storage;
};

const zipflow_bytes* own(std::vector<std::byte> storage, u64 size) {
  return new OwnedBytes{{reinterpret_cast<const char*>(storage.data()), size}, std::move(storage)};
}

class CallbackAllocator final : public Allocator {
 public:
  CallbackAllocator(zipflow_allocate_callback on_allocate, zipflow_deallocate_callback on_deallocate,
                    Context context)
      : allocate_(on_allocate), deallocate_(on_deallocate), context_(std::move(context)) {}

  void* allocate(std::size_t bytes, Stream stream) override {
    return allocate_(context_.get(), bytes, stream);
  }
  void deallocate(void* block, std::size_t bytes, Stream stream) noexcept override {
    deallocate_(context_.get(), block, bytes, stream);
  }

 private:
  zipflow_allocate_callback allocate_;
  zipflow_deallocate_callback deallocate_;
  Context context_;
};

}  // namespace

const zipflow_bytes* hand_over(std::vector<std::byte> bytes) {
  const u64 size = bytes.size();
  return own(std::move(bytes), size);
}

const zipflow_bytes* hand_over(const std::string& text) {
  const std::span<const std::byte> with_nul = std::as_bytes(std::span(text.c_str(), text.size() + 1));
  return own({with_nul.begin(), with_nul.end()}, text.size());
}

Device from_c(zipflow_device device) {
  if (device.kind == ZIPFLOW_DEVICE_CUDA && device.index >= 0) return Device::cuda(device.index);
  if (device.kind == ZIPFLOW_DEVICE_CPU && device.index == 0) return Device::cpu();
  if (device.kind == ZIPFLOW_DEVICE_AUTOMATIC && device.index == 0) return {};
  fail(ErrorCode::invalid_argument, "there is no device of kind {} and index {}", device.kind, device.index);
}

zipflow_device to_c(Device device) { return {static_cast<int32_t>(device.kind), device.index}; }

}  // namespace zipflow::detail::c

using namespace zipflow;
using namespace zipflow::detail::c;

void zipflow_bytes_release(const zipflow_bytes* bytes) { delete static_cast<const OwnedBytes*>(bytes); }

// It views a literal, which ends in a NUL.
const char* zipflow_version() { return version().data(); }

zipflow_status zipflow_device_parse(const char* text, zipflow_device* device, zipflow_error* error) {
  return produce(device, "device", error, [&] { return to_c(Device::parse(required(text, "text"))); });
}

zipflow_status zipflow_device_resolve(zipflow_device device, zipflow_device* resolved, zipflow_error* error) {
  return produce(resolved, "resolved", error, [&] { return to_c(from_c(device).resolve()); });
}

zipflow_status zipflow_allocator_create(zipflow_allocate_callback allocate,
                                        zipflow_deallocate_callback deallocate,
                                        zipflow_release_callback release, void* context,
                                        zipflow_allocator** allocator, zipflow_error* error) {
  Context owned(release, context);
  return produce(allocator, "allocator", error, [&] {
    return new zipflow_allocator{std::make_shared<CallbackAllocator>(
        required(allocate, "allocate"), required(deallocate, "deallocate"), std::move(owned))};
  });
}

zipflow_status zipflow_allocator_allocate(const zipflow_allocator* allocator, uint64_t bytes,
                                          zipflow_stream stream, void** block, zipflow_error* error) {
  return produce(block, "block", error, [&] {
    void* allocated = held_by(allocator, "allocator")->allocate(bytes, stream);
    if (allocated == nullptr) fail(ErrorCode::out_of_memory, "the allocator refused {} bytes", bytes);
    return allocated;
  });
}

void zipflow_allocator_deallocate(const zipflow_allocator* allocator, void* block, uint64_t bytes,
                                  zipflow_stream stream) {
  if (allocator != nullptr && block != nullptr) allocator->value->deallocate(block, bytes, stream);
}

void zipflow_allocator_release(zipflow_allocator* allocator) { delete allocator; }

zipflow_status zipflow_stop_create(zipflow_stop** stop, zipflow_error* error) {
  return produce(stop, "stop", error, [] { return new zipflow_stop; });
}

zipflow_status zipflow_stop_request(zipflow_stop* stop, zipflow_error* error) {
  return guarded(error, [&] { held_by(stop, "stop").request_stop(); });
}

void zipflow_stop_release(zipflow_stop* stop) { delete stop; }

zipflow_status zipflow_trace_create(zipflow_trace** trace, zipflow_error* error) {
  return produce(trace, "trace", error, [] { return new zipflow_trace{std::make_shared<Trace>()}; });
}

zipflow_status zipflow_trace_json(const zipflow_trace* trace, const zipflow_bytes** json,
                                  zipflow_error* error) {
  return produce(json, "json", error, [&] { return hand_over(held_by(trace, "trace")->json()); });
}

zipflow_status zipflow_trace_bottleneck(const zipflow_trace* trace, const zipflow_bytes** text,
                                        zipflow_error* error) {
  return produce(text, "text", error, [&] { return hand_over(held_by(trace, "trace")->bottleneck()); });
}

void zipflow_trace_release(zipflow_trace* trace) { delete trace; }
