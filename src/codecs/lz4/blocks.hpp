// Encoding LZ4 blocks on the CPU.
#pragma once

#include "codecs/byte_codec.hpp"

namespace zipflow::detail {

// liblz4 takes under 2 GiB, so it gets `part_bytes` at a time, and their sequences are joined into one block.
Outcome encode_lz4_in_parts(std::span<const u8> input, std::span<u8> output, int level, u64 part_bytes);

}  // namespace zipflow::detail
