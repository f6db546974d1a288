// The limits of the codec `huffman` (see "Chunks" in spec.md). The host includes this file too.
#pragma once

#include "simt/types.cuh"

namespace zf::huffman {

// The most at which every complete code fits the prefixes.
constexpr u32 part_longest = 11;
constexpr u32 part_space = 1 << part_longest;
constexpr u32 stream_bytes = 2048;

}  // namespace zf::huffman
