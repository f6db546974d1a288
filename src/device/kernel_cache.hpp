// From source to a function that can be launched: from memory, else from the disk, else by compiling.
#pragma once

#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "device/disk_cache.hpp"
#include "device/gpu.hpp"

namespace zipflow::detail {

class KernelCache {
 public:
  KernelCache(Gpu& gpu, const std::filesystem::path& folder) : gpu_(gpu), disk_(folder) {}

  // Compiles those that are missing in parallel.
  std::vector<Function> get(std::span<const std::string_view> sources, unsigned threads);

 private:
  Gpu& gpu_;
  DiskCache disk_;
  std::mutex mutex_;
  std::unordered_map<std::string, Function> functions_;
};

}  // namespace zipflow::detail
