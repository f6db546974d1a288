// Checking a caller's pointer before a device follows it.
#pragma once

#include <span>

#include "base/numbers.hpp"
#include "zipflow/device.hpp"

namespace zipflow::detail {

// Throws `invalid_argument` unless the device, which is not automatic, can address these bytes.
void require_reach(Device device, std::span<const u8> bytes, const char* name);

}  // namespace zipflow::detail
