#include "base/checksum.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace zipflow::detail {

u64 checksum(std::span<const u8> bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

u32 xxh32(std::span<const u8> bytes) { return XXH32(bytes.data(), bytes.size(), 0); }

}  // namespace zipflow::detail
