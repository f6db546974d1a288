#include "api/arguments.hpp"

#include "runtime/loader.hpp"

namespace zipflow::detail {

void require_unreleased(const ArrowSchema& schema, const ArrowArray& array) {
  if (schema.release == nullptr || array.release == nullptr)
    fail(ErrorCode::invalid_argument, "the schema or the array is already released");
}

std::optional<Device> gpu_holding(const void* address) {
  const Residence residence = Card::locate(address);
  return residence.kind == Residence::device ? std::optional(Device::cuda(residence.index)) : std::nullopt;
}

std::optional<Device> await_array(const ArrowSchema& schema, const ArrowDeviceArray& array) {
  require_unreleased(schema, array.array);
  if (array.device_type == ARROW_DEVICE_CPU) return std::nullopt;
  if (array.device_type != ARROW_DEVICE_CUDA && array.device_type != ARROW_DEVICE_CUDA_HOST &&
      array.device_type != ARROW_DEVICE_CUDA_MANAGED)
    fail(ErrorCode::unsupported, "Arrow's device type {} is neither the CPU nor CUDA", array.device_type);
  // Memory that is no one GPU's may have an id of -1.
  const Device holder = Device::cuda(static_cast<int>(std::max<i64>(array.device_id, 0)));
  if (array.sync_event != nullptr)
    card_for(holder)->gpu().finish_event(*static_cast<const Event*>(array.sync_event));
  return holder;
}

}  // namespace zipflow::detail
