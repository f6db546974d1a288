// Runs a byte codec over a batch of chunks, on one device that can address them all.
#pragma once

#include <mutex>

#include "batches/roster.hpp"
#include "device/card.hpp"

namespace zipflow::detail {

enum class Coding { encode, decode };

// Any number of threads may use one at once.
struct PendingChunks {
  PendingChunks() = default;
  PendingChunks(const PendingChunks&) = delete;
  PendingChunks& operator=(const PendingChunks&) = delete;
  ~PendingChunks();

  bool is_done() const { return !done || card->gpu().is_complete(done.get()); }
  std::span<const ChunkResult> wait();

  std::vector<ChunkResult> results;
  // Only on a GPU.
  std::shared_ptr<Card> card;
  std::optional<Roster> roster;
  Memory lists;
  OwnedEvent done;
  std::once_flag gathered;
};

// What a chunk's time follows. A capacity may be far more than the chunk will fill.
u64 raw_bytes_of(Coding coding, const ByteChunk& chunk);
// Starting a thread takes as long as coding a small chunk, so small batches get fewer than `requested`.
unsigned threads_for(u64 bytes, u64 chunks, unsigned requested);

std::shared_ptr<PendingChunks> code_on_cpu(const ByteCodec& codec, Coding coding,
                                           std::span<const ByteChunk> chunks, const CodecOptions& options);
// No input is above `most_chunk_bytes`, and no more than that of an output is used.
std::shared_ptr<PendingChunks> code_on_gpu(const DeviceCoder& coder, const SizedChunks& chunks,
                                           const std::shared_ptr<Card>& card, const CodecOptions& options);

}  // namespace zipflow::detail
