// The device that codes a stream's blocks, and the shape of the pipeline that keeps it busy.
#pragma once

#include "batches/chunks.hpp"
#include "zipflow/streams.hpp"

namespace zipflow::detail::streams {

class Coder {
 public:
  // Throws `no_device` for a GPU that cannot be used.
  explicit Coder(const StreamOptions& options);

  bool is_gpu() const { return card_ != nullptr; }
  unsigned workers() const;
  std::size_t slots() const;
  // The raw bytes at which a job is full.
  u64 job_bytes() const;

  // Of chunks in host memory. Any number of threads may call it at once.
  std::vector<ChunkResult> run(const ByteCodec& codec, Coding coding,
                               std::span<const ByteChunk> chunks) const;

 private:
  Device device_;
  std::shared_ptr<Card> card_;
  unsigned threads_;
  std::optional<int> level_;
};

}  // namespace zipflow::detail::streams
