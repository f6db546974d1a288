// nvCOMP's batched codecs behind one interface, and the configurations that are worth trying.
#pragma once

#include <nvcomp.h>

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace zipflow::bench {

// Enough for every codec's input and output, in both directions.
constexpr std::size_t chunk_alignment = 16;

// The arguments of one batched call. The arrays are on the GPU.
struct ChunkArrays {
  std::size_t count = 0;
  void* const* inputs = nullptr;
  const std::size_t* input_sizes = nullptr;
  void* const* outputs = nullptr;
  const std::size_t* output_capacities = nullptr;
  std::size_t* output_sizes = nullptr;
  nvcompStatus_t* statuses = nullptr;
};

// A codec with its options and chunk size. The functions throw on any status but success.
struct Codec {
  using ScratchSize = std::function<std::size_t(std::size_t chunks, cudaStream_t)>;
  using Launch =
      std::function<void(const ChunkArrays&, void* scratch, std::size_t scratch_bytes, cudaStream_t)>;

  std::string name;
  std::size_t chunk_bytes = 0;
  std::size_t most_chunk_bytes = 1024 * 1024;  // that it allows and that are worth trying
  bool blocks_host = false;                    // decompressing waits for the stream
  std::function<std::size_t()> max_compressed_bytes;
  ScratchSize compress_scratch;
  ScratchSize decompress_scratch;
  Launch compress;
  Launch decompress;
  std::function<Codec(std::size_t chunk_bytes)> resized;
};

// Every configuration for elements of `width` bytes, with Deflate and GDeflate up to `deflate_level`.
std::vector<Codec> codecs_for(unsigned width, int deflate_level);

// Those that compress fast enough to gain on a raw spill, ANS's modes for floats among them, each in its
// usual chunk size.
std::vector<Codec> round_trip_codecs(unsigned width);

// ANS on bytes, over all its options: in this release, and in the nvCOMP 5 at `path`.
std::vector<Codec> ans_codecs();
std::vector<Codec> release_5_ans_codecs(const std::string& path);

// The ways to write "lz4", "snappy", "deflate", "gzip", "zstd" or "ans", with the default first.
std::vector<Codec> chunk_codecs(std::string_view name, std::size_t chunk_bytes);

void must(nvcompStatus_t status);

std::string nvcomp_version();

}  // namespace zipflow::bench
