// Shared blocks of memory, and large blocks on the host.
#pragma once

#include <memory>

#include "base/numbers.hpp"

namespace zipflow::detail {

// On the host or on a GPU; the deleter knows which.
using Memory = std::shared_ptr<u8>;

inline constexpr u64 memory_alignment = 64;

// Uninitialised. Large blocks ask for huge pages, since faulting in small ones costs more than decoding does.
Memory allocate_host(u64 bytes);
// The same, but whole pages that share nothing with the heap, as pinning needs.
Memory map_pages(u64 bytes);

}  // namespace zipflow::detail
