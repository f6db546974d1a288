// Where the blocks of an rsyncable stream end.
#pragma once

#include <span>

#include "base/numbers.hpp"

namespace zipflow::detail::streams {

// The size of the block that starts `bytes`, which are `chunk_bytes` unless the input ends first. From a
// quarter of that on, it ends after the first 64 bytes with a rare hash. So two inputs that differ in one
// place soon have the same cuts again.
u64 content_cut(std::span<const u8> bytes, u64 chunk_bytes);

}  // namespace zipflow::detail::streams
