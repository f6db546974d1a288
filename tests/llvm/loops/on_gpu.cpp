// What only CUDA itself can show of a recompiled loop. Each line of output is one case, and is the same with
// the pass and without. Standard error has the number of chunks that the CPU decoded.
#include <cuda_runtime_api.h>
#include <lz4.h>

#include <chrono>
#include <cstdio>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

constexpr size_t chunk_bytes = 65536;
constexpr size_t chunk_count = 256;
constexpr size_t total = chunk_bytes * chunk_count;
std::string raw;
std::vector<std::string> chunks;
int cpu_calls = 0;

template <class Copy>
int load(const Copy& copy) {
  const std::unique_ptr<char[]> host(new char[total]);
  for (size_t k = 0; k < chunk_count; ++k)
    LZ4_decompress_safe(chunks[k].data(), &host[k * chunk_bytes], chunks[k].size(), chunk_bytes);
  return copy(host.get());
}

int load_to(void* device) {
  return load([&](const char* host) { return cudaMemcpy(device, host, total, cudaMemcpyHostToDevice); });
}

void* poisoned() {
  void* device = nullptr;
  cudaMalloc(&device, total);
  cudaMemset(device, 1, total);
  cudaDeviceSynchronize();
  return device;
}

// A fill that would spoil the result if the copy passed it.
void queue_late_fill(void* device, cudaStream_t stream) {
  cudaLaunchHostFunc(
      stream, [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(200)); }, nullptr);
  cudaMemsetAsync(device, 2, total, stream);
}

void show(const char* name, int status, void* device) {
  std::string back(total, '\0');
  cudaDeviceSynchronize();
  cudaMemcpy(back.data(), device, total, cudaMemcpyDeviceToHost);
  std::printf("%s: status %d, last error %d, %s\n", name, status, cudaGetLastError(),
              back == raw ? "right" : "wrong");
  std::fprintf(stderr, "%s: %d\n", name, std::exchange(cpu_calls, 0));
  cudaFree(device);
}

}  // namespace

extern "C" int __real_LZ4_decompress_safe(const char*, char*, int, int);
extern "C" int __wrap_LZ4_decompress_safe(const char* in, char* out, int size, int capacity) {
  ++cpu_calls;
  return __real_LZ4_decompress_safe(in, out, size, capacity);
}

int main() {
  for (size_t line = 0; raw.size() < total; ++line)
    raw += "line " + std::to_string(line * line % 99991) + "\n";
  raw.resize(total);
  for (size_t k = 0; k < chunk_count; ++k) {
    std::string& chunk = chunks.emplace_back(2 * chunk_bytes, '\0');
    chunk.resize(LZ4_compress_default(&raw[k * chunk_bytes], chunk.data(), chunk_bytes, chunk.size()));
  }
  void* device = nullptr;
  int status = load([&](const char* host) {
    cudaMalloc(&device, total);
    return cudaMemcpy(device, host, total, cudaMemcpyDefault);
  });
  show("before CUDA starts", status, device);

  status = load_to(device = poisoned());
  show("plain", status, device);

  cudaStream_t blocking = nullptr;
  cudaStream_t apart = nullptr;
  cudaStreamCreate(&blocking);
  cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
  queue_late_fill(device = poisoned(), blocking);
  show("after a blocking stream", load_to(device), device);

  const auto copy_async = [&](const char* host) {
    return cudaMemcpyAsync(device, host, total, cudaMemcpyDefault, apart);
  };
  queue_late_fill(device = poisoned(), apart);
  show("on a stream", load(copy_async), device);

  device = poisoned();
  std::thread([&] { status = load_to(device); }).join();
  show("on a new thread", status, device);

  cudaMallocManaged(&device, total);
  show("to managed memory", load_to(device), device);

  device = poisoned();
  show("past the end", load_to(static_cast<char*>(device) + 1), device);

  device = poisoned();
  cudaGraph_t graph = nullptr;
  cudaStreamBeginCapture(apart, cudaStreamCaptureModeGlobal);
  status = load([&](const char* host) {
    cudaGraphExec_t runnable = nullptr;
    copy_async(host);
    const int captured = cudaStreamEndCapture(apart, &graph);
    cudaGraphInstantiate(&runnable, graph, 0);
    cudaGraphLaunch(runnable, apart);
    return captured + cudaStreamSynchronize(apart);
  });
  show("in a graph", status, device);

  status = load([&](const char* host) {
    cudaDeviceReset();
    return cudaMemcpy(device = poisoned(), host, total, cudaMemcpyHostToDevice);
  });
  show("across a reset", status, device);

  status = load_to(device = poisoned());
  show("after a reset", status, device);
}
