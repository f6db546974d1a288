// Taking in the buffers and arrays that callers give to `compress` and to transfers.
#pragma once

#include <bit>
#include <optional>
#include <span>

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "zipflow/arrow_c.h"
#include "zipflow/device.hpp"

namespace zipflow::detail {

inline std::span<const u8> as_u8(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const u8*>(bytes.data()), bytes.size()};
}

inline std::span<u8> as_u8(std::span<std::byte> bytes) {
  return {reinterpret_cast<u8*>(bytes.data()), bytes.size()};
}

inline void require_width(unsigned width) {
  if (width > sizeof(u64) || std::popcount(width) > 1)
    fail(ErrorCode::invalid_argument, "the width is {}; use 1, 2, 4 or 8 bytes, or 0 to guess", width);
}

void require_unreleased(const ArrowSchema& schema, const ArrowArray& array);

// Empty for host memory, pinned and managed too.
std::optional<Device> gpu_holding(const void* address);

// Waits for the array's event, and returns its GPU. Empty for an array of the CPU.
std::optional<Device> await_array(const ArrowSchema& schema, const ArrowDeviceArray& array);

}  // namespace zipflow::detail
