#include "frames/reach.hpp"

#include "base/error.hpp"
#include "device/card.hpp"

namespace zipflow::detail {

void require_reach(Device device, std::span<const u8> bytes, const char* name) {
  if (bytes.empty()) return;
  if (bytes.data() == nullptr) fail(ErrorCode::invalid_argument, "{} is null", name);
  const bool is_gpu = device != Device::cpu();
  const Residence residence = Card::locate(bytes.data());
  const Device holder = residence.kind == Residence::device ? Device::cuda(residence.index) : Device::cpu();
  if (residence.kind != Residence::shared && holder != device) {
    fail(ErrorCode::invalid_argument, "{} is in {} memory, which {} cannot address", name,
         holder == Device::cpu() ? "pageable host" : holder.name() + "'s",
         is_gpu ? device.name() : "the CPU");
  }
  // A buffer may go on in the next block, as mapped slabs do.
  if (is_gpu && bytes.size() > residence.bytes_left &&
      Card::locate(&bytes.back()).kind == Residence::pageable)
    fail(ErrorCode::invalid_argument, "{} ends beyond the memory that {} can address", name, device.name());
}

}  // namespace zipflow::detail
