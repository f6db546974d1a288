// What a byte codec provides. Each format's folder defines its own.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/numbers.hpp"
#include "codecs/outcome.cuh"
#include "zipflow/codecs.hpp"

namespace zipflow::detail {

using zf::Cause;
using zf::Outcome;

// A coder of chunk.cuh.
struct DeviceCoder {
  std::string_view header;
  std::string_view name;
  u32 threads = 32;
  // It never falls as the size rises. Null if it needs none.
  u64 (*scratch_bytes)(u64 input_size) = nullptr;
  // If not 0, the compiler keeps to the registers that let a processor hold this many blocks.
  u32 resident_blocks = 0;
  // A bound on its `Shared`, for a decoder that the compiler makes a step of.
  u32 shared_bytes = 0;
  // If not 0, blocks can share a chunk by taking so many of its raw bytes at a time.
  u32 portion_bytes = 0;
  // If not 0, it is an encoder of relay.cuh. Each block that shares a chunk takes this much scratch.
  u32 relay_scratch_bytes = 0;

  std::string source() const;
};

struct Levels {
  int least = 0;
  int usual = 0;
  int most = 0;
};

struct ByteCodec {
  Codec id;
  std::string_view name;
  Levels levels;
  u64 (*bound)(u64 input_size) = nullptr;
  // On the CPU, from any thread and for any size. They throw only if memory runs out.
  Outcome (*encode)(std::span<const u8> input, std::span<u8> output, int level) = nullptr;
  Outcome (*decode)(std::span<const u8> input, std::span<u8> output) = nullptr;
  DeviceCoder encoder;
  DeviceCoder decoder;
};

std::span<const ByteCodec> all_byte_codecs();
// Throws `invalid_argument` for a number that is none.
const ByteCodec& byte_codec(Codec id);

ChunkResult result_of(Outcome outcome);

}  // namespace zipflow::detail
