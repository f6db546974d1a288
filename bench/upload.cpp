// The program of the `recompile` suite. It knows nothing of ZipFlow: it decodes chunks on the CPU and copies
// them to the GPU.
//
//   upload FILE RUNS [CODEC BYTES CHUNK_BYTES fresh|vector|pinned]...
//
// Each case gets a line with its stored bytes, whether the GPU got the right ones, and each run's
// milliseconds.
#include <cuda_runtime_api.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include <chrono>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

size_t compress(const std::string& codec, const char* raw, size_t size, std::string& out) {
  size_t room = out.size();
  if (codec == "lz4") return LZ4_compress_default(raw, out.data(), size, room);
  if (codec == "zstd") return ZSTD_compress(out.data(), room, raw, size, ZSTD_CLEVEL_DEFAULT);
  if (codec == "snappy") snappy_compress(raw, size, out.data(), &room);
  if (codec == "zlib")
    ::compress(reinterpret_cast<Bytef*>(out.data()), &room, reinterpret_cast<const Bytef*>(raw), size);
  return room;
}

// The file's whole chunks, repeated or cut to the size.
struct Archive {
  Archive(const std::string& codec, const std::string& source, size_t size, size_t chunk_size)
      : file(source), bytes(size), chunk_bytes(chunk_size), period(source.size() / chunk_size) {
    if (period == 0) throw std::runtime_error("the file is smaller than a chunk");
    std::string room(2 * chunk_bytes, '\0');
    std::vector<std::string> distinct;
    for (size_t k = 0; k < bytes / chunk_bytes; ++k) {
      if (k < period) distinct.push_back(room.substr(0, compress(codec, raw(k), chunk_bytes, room)));
      offsets.push_back((data += distinct[k % period]).size());
    }
  }

  const char* raw(size_t chunk) const { return &file[chunk % period * chunk_bytes]; }

  const std::string& file;
  size_t bytes;
  size_t chunk_bytes;
  size_t period;
  std::string data;
  std::vector<size_t> offsets{0};
};

bool decode_lz4(const char* in, size_t size, char* out, size_t room) {
  return LZ4_decompress_safe(in, out, size, room) == static_cast<int>(room);
}
bool decode_zstd(const char* in, size_t size, char* out, size_t room) {
  return ZSTD_decompress(out, room, in, size) == room;
}
bool decode_snappy(const char* in, size_t size, char* out, size_t room) {
  return snappy_uncompress(in, size, out, &room) == SNAPPY_OK;
}
bool decode_zlib(const char* in, size_t size, char* out, size_t room) {
  return uncompress(reinterpret_cast<Bytef*>(out), &room, reinterpret_cast<const Bytef*>(in), size) == Z_OK;
}

template <auto decode>
void upload(const Archive& archive, char* host, void* device) {
  for (size_t k = 0; k + 1 < archive.offsets.size(); ++k) {
    const size_t size = archive.offsets[k + 1] - archive.offsets[k];
    if (!decode(&archive.data[archive.offsets[k]], size, host + k * archive.chunk_bytes, archive.chunk_bytes))
      throw std::runtime_error("a chunk is damaged");
  }
  check(cudaMemcpy(device, host, archive.bytes, cudaMemcpyHostToDevice));
}

template <class Run>
std::vector<double> time_runs(const Archive& archive, void* device, int runs, const Run& run) {
  std::vector<double> times;
  for (int k = 0; k < runs; ++k) {
    check(cudaMemset(device, 0xa5, archive.bytes));
    check(cudaDeviceSynchronize());
    const Clock::time_point start = Clock::now();
    run();
    check(cudaDeviceSynchronize());
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  return times;
}

// A pinned buffer is allocated ahead and used for every run, which is the best case for the CPU.
template <auto decode>
std::vector<double> measure(const Archive& archive, void* device, int runs, const std::string& buffer) {
  if (buffer == "fresh") {
    return time_runs(archive, device, runs, [&] {
      const auto host = std::make_unique_for_overwrite<char[]>(archive.bytes);
      upload<decode>(archive, host.get(), device);
    });
  }
  if (buffer == "vector") {
    return time_runs(archive, device, runs, [&] {
      std::vector<char> host(archive.bytes);
      upload<decode>(archive, host.data(), device);
    });
  }
  void* pinned = nullptr;
  check(cudaMallocHost(&pinned, archive.bytes));
  std::vector<double> times =
      time_runs(archive, device, runs, [&] { upload<decode>(archive, static_cast<char*>(pinned), device); });
  check(cudaFreeHost(pinned));
  return times;
}

bool holds(const char* device, const Archive& archive) {
  std::string back(archive.period * archive.chunk_bytes, '\0');
  for (size_t start = 0; start < archive.bytes; start += back.size()) {
    const size_t size = std::min(back.size(), archive.bytes - start);
    check(cudaMemcpy(back.data(), device + start, size, cudaMemcpyDeviceToHost));
    if (std::memcmp(back.data(), archive.file.data(), size) != 0) return false;
  }
  return true;
}

}  // namespace

int main(int count, char** arguments) try {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  check(cudaFree(nullptr));
  std::string file(std::filesystem::file_size(words.at(0)), '\0');
  std::ifstream(words[0], std::ios::binary).read(file.data(), file.size());
  for (size_t k = 2; k + 3 < words.size(); k += 4) {
    const std::string& codec = words[k];
    const Archive archive(codec, file, std::stoull(words[k + 1]), std::stoull(words[k + 2]));
    void* device = nullptr;
    check(cudaMalloc(&device, archive.bytes));
    const auto measured = codec == "lz4"      ? measure<decode_lz4>
                          : codec == "zstd"   ? measure<decode_zstd>
                          : codec == "snappy" ? measure<decode_snappy>
                                              : measure<decode_zlib>;
    const std::vector<double> times = measured(archive, device, std::stoi(words[1]), words[k + 3]);
    std::printf("%zu %d", archive.data.size(), holds(static_cast<char*>(device), archive));
    for (const double time : times) std::printf(" %f", time);
    std::puts("");
    check(cudaFree(device));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
