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

// Each with room for its bound.
std::vector<ChunkCase> to_encode(Codec codec, const std::vector<Block>& raws);
// Each with room for just its raw bytes.
std::vector<ChunkCase> to_decode(const std::vector<Coded>& encoded, const std::vector<Block>& raws);

// The k-th input starts k % 16 bytes into its block, and the k-th output 5k % 16.
std::vector<Coded> decoded_on(Device device, Codec codec, const std::vector<ChunkCase>& cases);
std::vector<Coded> encoded_on(Device device, Codec codec, const std::vector<ChunkCase>& cases,
                              std::optional<int> level = {});
std::vector<Coded> encoded_with(const CodecOptions& options, Codec codec,
                                const std::vector<ChunkCase>& cases);

// Runs a warp of a test's own kernel for each job, which it may change. The kernel gets the first one's
// address.
template <class Job>
void run_warp_jobs(std::string_view source, std::span<Job> jobs) {
  const std::shared_ptr<Card> card = Card::open(0);
  const Memory memory = card->allocate_pinned(jobs.size_bytes());
  auto* first = reinterpret_cast<Job*>(memory.get());
  std::ranges::copy(jobs, first);
  card->gpu().launch(card->kernels().get(std::array{source}, 1)[0], {static_cast<u32>(jobs.size()), 1, 32},
                     std::as_bytes(std::span(&first, 1)), nullptr);
  card->gpu().finish_stream(nullptr);
  std::copy_n(first, jobs.size(), jobs.begin());
}

// Words that repeat, and bytes that nothing shrinks.
Block wordy_bytes(u64 size, u64 seed);
Block noisy_bytes(u64 size, u64 seed);

// Runs `work` with the card's first call failing, then its second, and so on until none is reached. Returns
// how many runs threw.
u64 fail_each_call(FakeGpu& gpu, const std::function<void()>& work);

}  // namespace zipflow::testing
