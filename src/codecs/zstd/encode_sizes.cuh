// The sizes that the GPU's encoder works in. The host includes this file too.
#pragma once

#include "simt/types.cuh"

namespace zf::zstd {

constexpr u32 encoded_block_bytes = 32 * 1024;

// A parsed block is no larger than its input.
constexpr u32 encoder_scratch_bytes(u64 input_size) {
  return (static_cast<u32>(lesser<u64>(input_size, encoded_block_bytes)) + unit_bytes - 1) / unit_bytes *
         unit_bytes;
}

}  // namespace zf::zstd
