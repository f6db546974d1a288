// XXH3, 64 bits: the format's checksum, and a hash for text.
#pragma once

#include <span>
#include <string_view>

#include "base/numbers.hpp"

namespace zipflow::detail {

u64 checksum(std::span<const u8> bytes);

// That of LZ4 frames.
u32 xxh32(std::span<const u8> bytes);

inline u64 checksum(std::string_view text) {
  return checksum({reinterpret_cast<const u8*>(text.data()), text.size()});
}

}  // namespace zipflow::detail
