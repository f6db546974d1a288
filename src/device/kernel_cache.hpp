// From source to a function that can be launched: from memory, else from the disk, else by compiling.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "device/disk_cache.hpp"
#include "device/gpu.hpp"

namespace zipflow::detail {

class KernelCache {
 public:
  KernelCache(Gpu& gpu, const std::filesystem::path& folder) : gpu_(gpu), disk_(folder) {}

  bool has_loaded(std::span<const std::string_view> sources);
  // Compiles those that are missing in parallel.
  std::vector<Function> get(std::span<const std::string_view> sources, unsigned threads);

 private:
  Gpu& gpu_;
  DiskCache disk_;
  std::mutex mutex_;
  std::map<std::string, Function, std::less<>> functions_;
};

}  // namespace zipflow::detail
