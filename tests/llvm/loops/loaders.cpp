// Ways to write the loop in C++. loaders.c has the conventions.
#include <algorithm>
#include <chrono>
#include <iostream>
#include <memory>
#include <numeric>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "archive.h"

#define LOADER(name) extern "C" long name(const archive* a, char* device)

namespace {

struct Chunk {
  std::vector<char> bytes;
  int raw_size;
};

std::vector<Chunk> chunks_of(const archive& a) {
  std::vector<Chunk> chunks;
  for (size_t i = 0; i < a.count; ++i)
    chunks.push_back({{a.data + a.offsets[i], a.data + a.offsets[i + 1]}, a.raw_sizes[i]});
  return chunks;
}

void check(int status) {
  if (status != 0) throw std::runtime_error("CUDA error " + std::to_string(status));
}

std::vector<char> decompressed(const std::vector<Chunk>& chunks) {
  std::vector<char> out;
  out.resize(std::accumulate(chunks.begin(), chunks.end(), size_t{0},
                             [](size_t sum, const Chunk& chunk) { return sum + chunk.raw_size; }));
  char* place = out.data();
  for (const auto& [bytes, size] : chunks) {
    const int got = LZ4_decompress_safe(bytes.data(), place, bytes.size(), size); /* is rewritten */
    if (got != size) throw std::runtime_error("a chunk gave " + std::to_string(got));
    place += got;
  }
  return out;
}

class PinnedBuffer {
 public:
  explicit PinnedBuffer(size_t bytes) { check(cudaMallocHost(&data_, bytes)); }
  PinnedBuffer(const PinnedBuffer&) = delete;
  ~PinnedBuffer() { cudaFreeHost(data_); }
  char* data() const { return static_cast<char*>(data_); }

 private:
  void* data_;
};

}  // namespace

LOADER(lz4_vector_from_a_helper) {
  const std::vector<char> host = decompressed(chunks_of(*a));
  check(cudaMemcpy(device, host.data(), host.size(), cudaMemcpyHostToDevice));
  return host.size();
}

LOADER(lz4_vector_of_floats_each_time) {
  for (int run = 0; run < 2; ++run) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<float> host(a->count * CHUNK / sizeof(float));
    for (size_t i = 0; i < a->count; ++i) {
      char* place = reinterpret_cast<char*>(&host[i * CHUNK / sizeof(float)]);
      if (LZ4_decompress_safe(a->data + a->offsets[i], place, a->sizes[i], CHUNK) < 0) { /* is rewritten */
        std::cout << "chunk " << i << " is damaged" << std::endl;
        return 1;
      }
    }
    cudaMemcpy(device, &host[0], host.size() * sizeof(float), cudaMemcpyHostToDevice);
    report(std::chrono::steady_clock::now() < start);
  }
  return 0;
}

LOADER(lz4_vector_filled_each_time) {
  std::vector<int> host(a->count * CHUNK / sizeof(int));
  for (int run = 0; run < 2; ++run) {
    std::fill(host.begin(), host.end(), -1);
    for (size_t i = run; i < a->count; ++i) {
      char* place = reinterpret_cast<char*>(host.data()) + i * CHUNK;
      LZ4_decompress_safe(a->data + a->offsets[i], place, a->sizes[i], CHUNK); /* is rewritten */
    }
    cudaMemcpy(device, host.data(), a->total, cudaMemcpyHostToDevice);
  }
  return 0;
}

LOADER(lz4_unique_pointer_and_lambda) {
  const std::vector<Chunk> chunks = chunks_of(*a);
  const auto host = std::make_unique<char[]>(a->total);
  size_t done = 0;
  const bool is_sound = std::ranges::all_of(chunks, [&](const Chunk& chunk) {
    const std::span rest = std::span(host.get(), a->total).subspan(done);
    const int size = std::min<size_t>(CHUNK, rest.size());
    const int got =
        LZ4_decompress_safe(chunk.bytes.data(), rest.data(), chunk.bytes.size(), size); /* is rewritten */
    done += got;
    return got >= 0;
  });
  return is_sound ? cudaMemcpy(device, host.get(), done, cudaMemcpyHostToDevice) : -1;
}

LOADER(lz4_chunks_in_strings) {
  std::vector<std::string> chunks;
  for (size_t i = 0; i < a->count; ++i) chunks.emplace_back(a->data + a->offsets[i], a->sizes[i]);
  std::vector<char> host(a->count * CHUNK);
  host[0] = host[1] = 1;
  if (a->count != 0) host[1] = 0;
  for (size_t i = 1; i < chunks.size(); ++i)
    LZ4_decompress_safe(chunks[i].data(), &host[i * CHUNK], chunks[i].size(), CHUNK); /* is rewritten */
  return cudaMemcpy(device, host.data(), host.size(), cudaMemcpyHostToDevice);
}

LOADER(lz4_frees_each_input) {
  std::vector<Chunk> chunks = chunks_of(*a);
  char* host = new char[a->count * CHUNK];
  for (size_t i = 0; i < chunks.size(); ++i) {
    const std::vector<char> bytes = std::move(chunks.at(i).bytes);
    LZ4_decompress_safe(bytes.data(), host + i * CHUNK, bytes.size(), CHUNK); /* is rewritten */
  }
  cudaMemcpy(device, host, a->total, cudaMemcpyHostToDevice);
  delete[] host;
  return 0;
}

LOADER(zstd_class_and_catch) try {
  const PinnedBuffer host(a->total);
  size_t done = 0;
  for (const Chunk& chunk : chunks_of(*a)) {
    const size_t size = ZSTD_getFrameContentSize(chunk.bytes.data(), chunk.bytes.size());
    if (size > a->total - done) throw std::length_error("too long");
    const size_t got =
        ZSTD_decompress(host.data() + done, size, chunk.bytes.data(), chunk.bytes.size()); /* is rewritten */
    if (ZSTD_isError(got)) throw std::runtime_error(ZSTD_getErrorName(got));
    done += got;
  }
  check(cudaMemcpyAsync(device, host.data(), done, cudaMemcpyHostToDevice, nullptr));
  return cudaStreamSynchronize(nullptr);
} catch (const std::length_error&) {
  return -1;
}

LOADER(zlib_lengths_in_a_vector) {
  std::vector<Bytef> host(a->count * CHUNK, 0xab);
  std::vector<uLongf> lengths(a->count, CHUNK);
  for (size_t i = 0; i < a->count; ++i) {
    const auto* source = reinterpret_cast<const Bytef*>(a->data + a->offsets[i]);
    if (uncompress(&host[i * CHUNK], &lengths[i], source, a->sizes[i]) != Z_OK) continue; /* is rewritten */
  }
  cudaMemcpy(device, host.data(), host.size(), cudaMemcpyHostToDevice);
  return std::accumulate(lengths.begin(), lengths.end(), 0L);
}

LOADER(snappy_compared_afterwards) {
  std::vector<char> host(a->count * CHUNK);
  for (size_t i = 0; i < a->count; ++i) {
    size_t size = CHUNK;
    snappy_uncompress(a->data + a->offsets[i], a->sizes[i], &host[i * CHUNK], &size); /* the host buffer */
  }
  cudaMemcpy(device, host.data(), host.size(), cudaMemcpyHostToDevice);
  return std::count(host.begin(), host.end(), 'e');
}
