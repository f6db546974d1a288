// The device that codes a batch, and how it gets at bytes that lie elsewhere.
#pragma once

#include "batches/chunks.hpp"
#include "batches/memory_map.hpp"

namespace zipflow::detail::batches {

struct Task {
  const ByteCodec& codec;
  Coding coding;
  CodecOptions options;
  u64 most_gpu_bytes = zf::most_chunk_bytes;  // of a chunk

  const DeviceCoder& coder() const { return coding == Coding::encode ? codec.encoder : codec.decoder; }
  // Without the room beyond an encoder's bound, which would only cost copies.
  ByteChunk trimmed(ByteChunk chunk) const {
    if (coding == Coding::decode) return chunk;
    return {chunk.input, chunk.output.first(std::min(chunk.output.size(), codec.bound(chunk.input.size())))};
  }
};

// The card whose stream may still be using the map's buffers. Null if there is none.
std::shared_ptr<Card> card_behind(const MemoryMap& map);

class Side {
 public:
  // The device is not automatic. The CPU first waits for the stream, unless all the buffers are pageable.
  Side(Device device, const MemoryMap& map, const CodecOptions& options);

  // Null for the CPU.
  std::shared_ptr<Card> card() const { return is_gpu_ ? link_ : nullptr; }
  // Whether these bytes of the map are coded in a copy. Coders read their bytes more than once, so a GPU
  // works in pinned memory only if the caller named it.
  bool stages(std::span<const std::byte> bytes) const;
  Memory allocate(u64 bytes) const;
  // The most that copies and slots may take at a time: half of a GPU's scratch.
  u64 staging_limit() const;

  // In the order of the stream, and only where something is staged.
  void copy(void* to, const void* from, u64 bytes) const;
  void finish() const;
  // Keeps the stream from using memory that an error is about to free.
  template <class Work>
  void guard(const Work& work) const {
    try {
      work();
    } catch (...) {
      if (link_) drain(link_->gpu(), options_.stream);
      throw;
    }
  }

  // Of chunks that it can address, while `held_bytes` of the scratch are in other use.
  std::shared_ptr<PendingChunks> code(const Task& task, const SizedChunks& chunks, u64 held_bytes = 0) const;
  // Of any chunks of the map. It waits for them.
  std::vector<ChunkResult> code_staged(const Task& task, std::span<const ByteChunk> chunks) const;

 private:
  u64 staging_bytes(const ByteChunk& chunk) const;
  void code_slice(const Task& task, std::span<const ByteChunk> chunks, u64 bytes,
                  std::vector<ChunkResult>& results) const;

  bool is_gpu_;
  const MemoryMap& map_;
  const CodecOptions& options_;
  std::shared_ptr<Card> link_;
};

}  // namespace zipflow::detail::batches
