// CRC-32C (Castagnoli) on the CPU.
#pragma once

#include <span>

#include "base/numbers.hpp"

namespace zipflow::detail {

// With the processor's instruction, if it has one.
u32 crc32c(std::span<const u8> bytes);
// What it does otherwise.
u32 crc32c_by_tables(std::span<const u8> bytes);

}  // namespace zipflow::detail
