#include "device/program_state.hpp"

#include "device/driver.hpp"

namespace zipflow::detail {
namespace {

// Null if it is not loaded, or is too old.
const Driver* loaded_driver() noexcept {
  const Driver* driver = Driver::if_loaded();
  return driver != nullptr && driver->context_id != nullptr ? driver : nullptr;
}

// Null unless it is up, since retaining would start it.
void* primary_context(const Driver& driver, int index) {
  int device = 0;
  u32 flags = 0;
  int is_active = 0;
  void* context = nullptr;
  if (driver.device_get(&device, index) != 0 || driver.context_state(device, &flags, &is_active) != 0 ||
      is_active == 0 || driver.context_retain(&context, device) != 0)
    return nullptr;
  driver.context_release(device);
  return context;
}

}  // namespace

std::optional<int> current_gpu() noexcept {
  const Driver* driver = loaded_driver();
  void* current = nullptr;
  int index = 0;
  if (driver == nullptr || driver->context_current(&current) != 0 || current == nullptr) return index;
  if (driver->context_device(&index) != 0 || current != primary_context(*driver, index)) return {};
  return index;
}

u64 primary_context_id(int index) noexcept {
  const Driver* driver = loaded_driver();
  void* context = driver != nullptr ? primary_context(*driver, index) : nullptr;
  u64 id = 0;
  return context != nullptr && driver->context_id(context, &id) == 0 ? id + 1 : 0;
}

bool is_capturing(Stream stream) noexcept {
  constexpr u64 last_default_stream = 2;  // null, the legacy one and that of the thread
  const Driver* driver = loaded_driver();
  if (driver == nullptr) return false;
  void* current = nullptr;
  driver->context_current(&current);
  // A thread with no context has no default streams to ask about.
  if (current == nullptr && reinterpret_cast<u64>(stream) <= last_default_stream) return false;
  int status = 0;
  return driver->stream_is_capturing(stream, &status) != 0 || status != 0;
}

OutsideCapture::OutsideCapture() noexcept {
  int mode = Driver::relaxed_capture;
  const Driver* driver = loaded_driver();
  if (driver != nullptr && driver->exchange_capture_mode(&mode) == 0) earlier_mode_ = mode;
}

OutsideCapture::~OutsideCapture() {
  if (earlier_mode_) loaded_driver()->exchange_capture_mode(&*earlier_mode_);
}

}  // namespace zipflow::detail
