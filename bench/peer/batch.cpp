// Sets up, launches and checks nvCOMP's batched calls.
#include "peer/batch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "timing.hpp"

namespace zipflow::bench {
namespace {

std::pair<void* const*, const std::size_t*> upload_chunk_list(const Gpu& gpu, std::span<const Bytes> chunks) {
  std::vector<void*> starts;
  std::vector<std::size_t> sizes;
  for (const Bytes chunk : chunks) {
    starts.push_back(chunk.data());
    sizes.push_back(chunk.size());
  }
  return {gpu.upload(starts), gpu.upload(sizes)};
}

ChunkArrays upload_arrays(const Gpu& gpu, std::span<const Bytes> inputs, std::span<const Bytes> outputs) {
  ChunkArrays arrays{.count = inputs.size()};
  std::tie(arrays.inputs, arrays.input_sizes) = upload_chunk_list(gpu, inputs);
  std::tie(arrays.outputs, arrays.output_capacities) = upload_chunk_list(gpu, outputs);
  arrays.output_sizes = gpu.upload(std::vector<std::size_t>(arrays.count));
  arrays.statuses = gpu.upload(std::vector(arrays.count, nvcompSuccess));
  return arrays;
}

void check_statuses(const Gpu& gpu, const ChunkArrays& arrays) {
  for (const nvcompStatus_t status : gpu.download(arrays.statuses, arrays.count)) must(status);
}

// Puts the chunks `stride` apart, with one copy for each run of neighbours.
Chunks upload_chunks(const Gpu& gpu, std::span<const Bytes> host, std::size_t stride) {
  const Bytes block = gpu.arena().take(host.size() * stride);
  Chunks device(host.size());
  std::size_t first = 0;
  for (std::size_t index = 0; index < host.size(); ++index) {
    device[index] = block.subspan(index * stride, host[index].size());
    if (index + 1 < host.size() && host[index].size() == stride &&
        host[index + 1].data() == host[index].data() + stride) {
      continue;
    }
    gpu.copy(device[first].data(), host[first].data(), (index - first) * stride + host[index].size());
    first = index + 1;
  }
  return device;
}

// Shrinks each of `outputs` to what was written.
void trim_to_written(const Gpu& gpu, const ChunkArrays& arrays, std::span<Bytes> outputs) {
  check_statuses(gpu, arrays);
  const auto sizes = gpu.download(arrays.output_sizes, arrays.count);
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    if (sizes[index] == 0 || sizes[index] > outputs[index].size()) {
      throw std::runtime_error(fmt::format("a chunk was compressed to {} bytes", sizes[index]));
    }
    outputs[index] = outputs[index].first(sizes[index]);
  }
}

void compress_batch(const Gpu& gpu, const Codec& codec, std::span<const Bytes> raw,
                    std::span<Bytes> outputs) {
  const Arena::Scope scope(gpu.arena());
  const ChunkArrays arrays = upload_arrays(gpu, upload_chunks(gpu, raw, codec.chunk_bytes), outputs);
  const Bytes scratch = gpu.arena().take(codec.compress_scratch(raw.size(), gpu.stream()));
  codec.compress(arrays, scratch.data(), scratch.size(), gpu.stream());
  trim_to_written(gpu, arrays, outputs);
}

}  // namespace

std::size_t stored_size(std::span<const Bytes> chunks) {
  std::size_t total = 0;
  for (const Bytes chunk : chunks) total += round_up(chunk.size(), chunk_alignment);
  return total;
}

std::size_t compressed_stride(const Codec& codec) {
  return round_up(codec.max_compressed_bytes(), Arena::alignment);
}

Chunks compress(const Gpu& gpu, const Codec& codec, const Chunks& raw) {
  const std::size_t stride = compressed_stride(codec);
  Chunks outputs = split(gpu.arena().take(raw.size() * stride), stride);
  // The high-ratio levels want many times their input as scratch.
  const auto fits = [&](std::size_t count) {
    return codec.compress_scratch(count, gpu.stream()) + count * codec.chunk_bytes <
           gpu.arena().rest().size() / 2;
  };
  std::size_t step = std::min(raw.size(), 512 * mib / codec.chunk_bytes);
  while (step > 1 && !fits(step)) step /= 2;
  for (std::size_t first = 0; first < raw.size(); first += step) {
    const std::size_t count = std::min(step, raw.size() - first);
    compress_batch(gpu, codec, std::span(raw).subspan(first, count),
                   std::span(outputs).subspan(first, count));
  }
  return outputs;
}

Encoder::Encoder(const Gpu& gpu, const Codec& codec, const Chunks& inputs) : codec_(&codec) {
  output_ = gpu.arena().take(inputs.size() * compressed_stride(codec));
  scratch_ = gpu.arena().take(codec.compress_scratch(inputs.size(), gpu.stream()));
  arrays_ = upload_arrays(gpu, inputs, split(output_, compressed_stride(codec)));
}

Chunks Encoder::results(const Gpu& gpu) const {
  Chunks outputs = split(output_, compressed_stride(*codec_));
  trim_to_written(gpu, arrays_, outputs);
  return outputs;
}

Decoder::Decoder(const Gpu& gpu, const Codec& codec, std::span<const Bytes> inputs,
                 std::span<const Bytes> outputs)
    : codec_(&codec),
      arrays_(upload_arrays(gpu, inputs, outputs)),
      scratch_bytes_(codec.decompress_scratch(inputs.size(), gpu.stream())) {}

void Decoder::check(const Gpu& gpu) const { check_statuses(gpu, arrays_); }

bool attempt(const std::string& what, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    if (const cudaError_t status = cudaDeviceSynchronize(); status != cudaSuccess) {
      throw std::runtime_error(
          fmt::format("nvCOMP's {} ended the context: {}", what, cudaGetErrorString(status)));
    }
    log(fmt::format("skipped nvCOMP's {}: {}", what, error.what()));
    return false;
  }
}

}  // namespace zipflow::bench
