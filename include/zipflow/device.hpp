// Where data goes, whose memory it takes, and what this machine offers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace zipflow {

struct Device {
  enum class Kind { automatic, cpu, cuda };  // automatic: the first GPU if it can be used, else the CPU

  Kind kind = Kind::automatic;
  int index = 0;

  static Device cpu() { return {Kind::cpu, 0}; }
  static Device cuda(int index = 0) { return {Kind::cuda, index}; }
  // Accepts "auto", "cpu", "cuda" and "cuda:N".
  static Device parse(std::string_view text);

  // The device that a load would use, never `automatic`. Throws `no_device` for a GPU that cannot be used.
  Device resolve() const;
  std::string name() const;
  bool operator==(const Device&) const = default;
};

// A cudaStream_t or CUstream of the device's primary context. Null is the legacy default stream.
using Stream = void*;

// Supplies a load's memory on its device, in the order of `stream` on a GPU. Blocks are aligned to at least
// 16 bytes. `allocate` reports failure by throwing or by returning null.
class Allocator {
 public:
  virtual ~Allocator() = default;
  virtual void* allocate(std::size_t bytes, Stream stream) = 0;
  virtual void deallocate(void* block, std::size_t bytes, Stream stream) noexcept = 0;
};

struct GpuInfo {
  int index = 0;
  std::string name;
  int architecture = 0;  // 90 for sm_90
  std::uint64_t memory_bytes = 0;
  double link_bytes_per_second = 0;  // measured, from pinned host memory
  std::string problem;               // why it cannot be used; empty if it can
};

struct SystemInfo {
  unsigned threads = 0;
  std::string simd;
  std::string driver;        // the CUDA version that the driver supports; empty if there is none
  std::string nvrtc;         // version and path; empty if there is none
  std::string kernel_cache;  // its folder; empty if kernels are not kept on disk
  std::string problem;       // why no GPU can be used; empty if one can
  std::vector<GpuInfo> gpus;
};

// Looks for the driver, NVRTC and cards, runs a kernel on each card and measures its link.
SystemInfo diagnose();

// This release, as "major.minor.patch".
std::string_view version() noexcept;

}  // namespace zipflow
