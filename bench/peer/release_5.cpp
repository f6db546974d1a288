// The ANS of nvCOMP 5, opened at run time beside the release that this program is built against. Its options
// are 64 bytes each, and all zeros are the defaults for bytes.
#include <dlfcn.h>
#include <fmt/core.h>

#include <stdexcept>

#include "host.hpp"
#include "peer/codecs.hpp"

namespace zipflow::bench {
namespace {

struct Options {
  char zeros[64];
};

template <class... Arguments>
void call(void* library, const std::string& name, Arguments... arguments) {
  void* function = dlsym(library, ("nvcompBatchedANS" + name).c_str());
  if (function == nullptr) throw std::runtime_error(dlerror());
  must(reinterpret_cast<nvcompStatus_t (*)(Arguments...)>(function)(arguments...));
}

Codec release_5_ans(void* library, std::size_t chunk_bytes) {
  const auto scratch_size = [=](const char* name) {
    return [=](std::size_t chunks, cudaStream_t) {
      std::size_t size = 0;
      call(library, name, chunks, chunk_bytes, Options{}, &size, chunks * chunk_bytes);
      return size;
    };
  };
  Codec codec{.name = fmt::format("ans {}K", chunk_bytes / kib), .chunk_bytes = chunk_bytes};
  codec.max_compressed_bytes = [=] {
    std::size_t size = 0;
    call(library, "CompressGetMaxOutputChunkSize", chunk_bytes, Options{}, &size);
    return size;
  };
  codec.compress_scratch = scratch_size("CompressGetTempSizeAsync");
  codec.decompress_scratch = scratch_size("DecompressGetTempSizeAsync");
  codec.compress = [=](const ChunkArrays& chunks, void* scratch, std::size_t size, cudaStream_t stream) {
    call(library, "CompressAsync", chunks.inputs, chunks.input_sizes, chunk_bytes, chunks.count, scratch,
         size, chunks.outputs, chunks.output_sizes, Options{}, chunks.statuses, stream);
  };
  codec.decompress = [=](const ChunkArrays& chunks, void* scratch, std::size_t size, cudaStream_t stream) {
    call(library, "DecompressAsync", chunks.inputs, chunks.input_sizes, chunks.output_capacities,
         chunks.output_sizes, chunks.count, scratch, size, chunks.outputs, Options{}, chunks.statuses,
         stream);
  };
  return codec;
}

}  // namespace

std::vector<Codec> release_5_ans_codecs(const std::string& path) {
  // Both releases export the same names, so this one must bind to its own.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
  if (library == nullptr) throw std::runtime_error(dlerror());
  std::vector<Codec> codecs;
  for (const std::size_t size : {32, 64, 128, 256, 512}) codecs.push_back(release_5_ans(library, size * kib));
  return codecs;
}

}  // namespace zipflow::bench
