// From source to a function that can be launched: from memory, else from the disk, else by compiling.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "device/disk_cache.hpp"
#include "device/gpu.hpp"

namespace zipflow::detail {

// A function is made from these.
struct KernelKey {
  std::string_view source;
  u32 shared_percent = 0;

  auto operator<=>(const KernelKey&) const = default;
};

class KernelCache {
 public:
  KernelCache(Gpu& gpu, const std::filesystem::path& folder) : gpu_(gpu), disk_(folder) {}

  bool has_loaded(std::span<const KernelKey> keys);
  // Compiles those that are missing in parallel.
  std::vector<Function> get(std::span<const KernelKey> keys, unsigned threads);
  std::vector<Function> get(std::span<const std::string_view> sources, unsigned threads);

 private:
  // Null unless it is loaded already.
  Function find(KernelKey key);
  Function build(KernelKey key);

  Gpu& gpu_;
  DiskCache disk_;
  std::mutex mutex_;
  std::set<std::string> sources_;  // which the keys point into
  std::map<KernelKey, Function> functions_;
};

}  // namespace zipflow::detail
