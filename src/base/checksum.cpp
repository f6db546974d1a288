#include "base/checksum.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace zipflow::detail {

u64 checksum(std::span<const u8> bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace zipflow::detail
