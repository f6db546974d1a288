// What timing has found to be best on one card, by key, in memory and on disk. A value that comes back may be
// anything, so its reader checks it; whatever goes wrong with the folder only loses results.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "device/disk_cache.hpp"
#include "device/gpu.hpp"

namespace zipflow::detail {

using Choice = std::vector<u64>;

class TunedSettings {
 public:
  TunedSettings(Gpu& gpu, const std::filesystem::path& folder) : gpu_(gpu), disk_(folder) {}

  const std::filesystem::path& folder() const { return disk_.folder(); }
  // Reads the disk once for each key.
  std::optional<Choice> find(const std::string& key);
  // What the disk holds now, which another process may have stored meanwhile.
  std::optional<Choice> read(const std::string& key);
  void keep(const std::string& key, const Choice& setting);

 private:
  // With the card's attributes, its driver, its compiler and the device headers.
  std::string whole_key(const std::string& key);

  Gpu& gpu_;
  DiskCache disk_;
  std::mutex mutex_;
  std::map<std::string, std::optional<Choice>> known_;
};

}  // namespace zipflow::detail
