// Compiled kernels and tuned settings, kept between runs. An entry may be code that the GPU will run, so the
// folder must be the user's alone. Whatever goes wrong with it only costs time.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace zipflow::detail {

// `name` under $ZIPFLOW_CACHE_DIR, $XDG_CACHE_HOME/zipflow or ~/.cache/zipflow. Empty if the first is set to
// nothing.
std::filesystem::path default_cache_folder(const char* name = "kernels");

class DiskCache {
 public:
  explicit DiskCache(const std::filesystem::path& folder);

  // Empty if the cache is off.
  const std::filesystem::path& folder() const { return folder_; }
  std::optional<std::string> find(const std::string& key) const;
  void store(const std::string& key, const std::string& image) const;

 private:
  std::filesystem::path path_of(const std::string& key) const;

  std::filesystem::path folder_;
};

}  // namespace zipflow::detail
