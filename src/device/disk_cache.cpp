// An entry is a checksum of the rest, the whole key, a zero byte and the image.
#include "device/disk_cache.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "base/checksum.hpp"
#include "base/error.hpp"
#include "base/input_file.hpp"
#include "zipflow/output_file.hpp"

namespace zipflow::detail {
namespace {

namespace fs = std::filesystem;

constexpr u64 largest_entry = 64 * mebibyte;

bool make_private_folder(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  return stat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

}  // namespace

fs::path default_cache_folder(const char* name) {
  if (const char* chosen = secure_getenv("ZIPFLOW_CACHE_DIR"))
    return *chosen == 0 ? fs::path() : fs::path(chosen) / name;
  for (const auto& [variable, below] : {std::pair{"XDG_CACHE_HOME", "zipflow"}, {"HOME", ".cache/zipflow"}}) {
    const char* root = secure_getenv(variable);
    if (root != nullptr && *root == '/') return fs::path(root) / below / name;
  }
  return {};
}

DiskCache::DiskCache(const fs::path& folder) {
  if (!folder.empty() && make_private_folder(folder)) folder_ = folder;
}

fs::path DiskCache::path_of(const std::string& key) const {
  return folder_ / fmt::format("{:016x}", checksum(key));
}

std::optional<std::string> DiskCache::find(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  std::string entry;
  try {
    const InputFile file(path_of(key));
    entry.resize(std::min(file.size(), largest_entry));
    file.read(0, {reinterpret_cast<u8*>(entry.data()), entry.size()});
  } catch (const Error&) {
    return std::nullopt;
  }
  if (entry.size() < sizeof(u64)) return std::nullopt;
  const std::string_view body = std::string_view(entry).substr(sizeof(u64));
  if (load_at<u64>(entry.data()) != checksum(body) || !body.starts_with(key + '\0')) return std::nullopt;
  return std::string(body.substr(key.size() + 1));
}

void DiskCache::store(const std::string& key, const std::string& image) const {
  if (folder_.empty()) return;
  const std::string body = key + '\0' + image;
  const u64 sum = checksum(body);
  try {
    OutputFile file(path_of(key), true);
    file.write(std::as_bytes(std::span(&sum, 1)));
    file.write(std::as_bytes(std::span(body)));
    file.commit();
  } catch (const Error&) {
    return;
  }
}

}  // namespace zipflow::detail
