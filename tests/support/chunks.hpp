// For tests of byte codecs: batches through the public calls, with every buffer a block of its own.
#pragma once

#include "support/compression.hpp"

namespace zipflow::testing {

struct Coded {
  std::optional<ErrorCode> error;
  std::string_view cause;
  Block bytes;  // empty after an error
};

struct ChunkCase {
  Block input;
  u64 capacity = 0;
};

// The k-th input starts k % 16 bytes into its block, and the k-th output 5k % 16.
std::vector<Coded> decoded_on(Device device, Codec codec, const std::vector<ChunkCase>& cases);
std::vector<Coded> encoded_on(Device device, Codec codec, const std::vector<ChunkCase>& cases,
                              std::optional<int> level = {});
std::vector<Coded> encoded_with(const CodecOptions& options, Codec codec,
                                const std::vector<ChunkCase>& cases);

// Words that repeat, and bytes that nothing shrinks.
Block wordy_bytes(u64 size, u64 seed);
Block noisy_bytes(u64 size, u64 seed);

// Runs `work` with the card's first call failing, then its second, and so on until none is reached. Returns
// how many runs threw.
u64 fail_each_call(FakeGpu& gpu, const std::function<void()>& work);

}  // namespace zipflow::testing
