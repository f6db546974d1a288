// Batches of chunks through one nvCOMP codec. All their device memory comes from the GPU's arena.
#pragma once

#include <span>
#include <vector>

#include "gpu/gpu.hpp"
#include "peer/codecs.hpp"

namespace zipflow::bench {

using Chunks = std::vector<Bytes>;

// What the chunks take when laid end to end, each of them aligned.
std::size_t stored_size(std::span<const Bytes> chunks);

// Compresses chunks of pinned host memory. The results lie on the GPU, `compressed_stride` apart.
Chunks compress(const Gpu& gpu, const Codec& codec, const Chunks& raw);
std::size_t compressed_stride(const Codec& codec);

// One call to compress bytes that are on the GPU, with its arguments, scratch and output there ahead of time.
class Encoder {
 public:
  Encoder(const Gpu& gpu, const Codec& codec, const Chunks& inputs);
  Encoder(const Gpu& gpu, const Codec& codec, Bytes raw)
      : Encoder(gpu, codec, split(raw, codec.chunk_bytes)) {}

  std::size_t memory_bytes() const { return output_.size() + scratch_.size(); }
  std::size_t scratch_bytes() const { return scratch_.size(); }
  Bytes output() const { return output_; }
  void launch(cudaStream_t stream) const {
    codec_->compress(arrays_, scratch_.data(), scratch_.size(), stream);
  }
  // Waits, and gives the chunks of the last launch, which lie `compressed_stride` apart.
  Chunks results(const Gpu& gpu) const;

 private:
  const Codec* codec_;
  Bytes output_;
  Bytes scratch_;
  ChunkArrays arrays_;
};

// One call to decompress, with its arguments on the GPU ahead of time.
class Decoder {
 public:
  Decoder(const Gpu& gpu, const Codec& codec, std::span<const Bytes> inputs, std::span<const Bytes> outputs);

  std::size_t scratch_bytes() const { return scratch_bytes_; }
  void launch(Bytes scratch, cudaStream_t stream) const {
    codec_->decompress(arrays_, scratch.data(), scratch_bytes_, stream);
  }
  // Throws if a chunk of the last launch, which must be complete, failed.
  void check(const Gpu& gpu) const;

 private:
  const Codec* codec_;
  ChunkArrays arrays_;
  std::size_t scratch_bytes_;
};

// Runs `work`. If it throws, logs that `what` is skipped and returns false, unless the context is lost.
bool attempt(const std::string& what, const std::function<void()>& work);

}  // namespace zipflow::bench
