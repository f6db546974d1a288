// What decides how a batch is launched. A pass over small chunks takes about as long as a GPU takes to code
// them, so this is gathered once.
#pragma once

#include <algorithm>

#include "base/numbers.hpp"
#include "zipflow/codecs.hpp"

namespace zipflow::detail {

struct BatchSizes {
  u64 total_input = 0;
  u64 total_output = 0;
  u64 longest_input = 0;
  u64 longest_output = 0;

  static BatchSizes of(std::span<const ByteChunk> chunks) {
    BatchSizes sizes;
    for (const ByteChunk& chunk : chunks) sizes.add(chunk);
    return sizes;
  }

  void add(const ByteChunk& chunk) {
    total_input += chunk.input.size();
    total_output += chunk.output.size();
    longest_input = std::max<u64>(longest_input, chunk.input.size());
    longest_output = std::max<u64>(longest_output, chunk.output.size());
  }

  u64 longest() const { return std::max(longest_input, longest_output); }
};

// Chunks with their sizes.
struct SizedChunks {
  SizedChunks(std::span<const ByteChunk> chunks, BatchSizes known) : all(chunks), sizes(known) {}
  explicit SizedChunks(std::span<const ByteChunk> chunks) : SizedChunks(chunks, BatchSizes::of(chunks)) {}

  std::span<const ByteChunk> all;
  BatchSizes sizes;
};

}  // namespace zipflow::detail
