// Shared blocks of memory, and large blocks on the host.
#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "base/numbers.hpp"

namespace zipflow::detail {

// On the host or on a GPU; the deleter knows which.
using Memory = std::shared_ptr<u8>;

inline constexpr u64 memory_alignment = 64;

// Whether they share a byte.
inline bool overlap(std::span<const u8> one, std::span<const u8> other) {
  const auto start = [](std::span<const u8> bytes) { return reinterpret_cast<u64>(bytes.data()); };
  return std::max(start(one), start(other)) < std::min(start(one) + one.size(), start(other) + other.size());
}

// Uninitialised. Large blocks ask for huge pages, since faulting in small ones costs more than decoding does.
Memory allocate_host(u64 bytes);
// The same, but whole pages that share nothing with the heap, as pinning needs.
Memory map_pages(u64 bytes);

}  // namespace zipflow::detail
