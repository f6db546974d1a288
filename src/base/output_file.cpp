// The file is written with no name where the file system allows that, so even a killed process leaves
// nothing.
#include "zipflow/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>

#include "base/error.hpp"

namespace zipflow {
namespace {

namespace fs = std::filesystem;
using detail::fail;

constexpr mode_t default_mode = 0666;

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

fs::path temporary_beside(const fs::path& path) {
  std::random_device random;
  return folder_of(path) / fmt::format(".zipflow-{:08x}{:08x}.tmp", random(), random());
}

[[noreturn]] void fail_on(const fs::path& path, std::string_view action) {
  const int cause = errno;
  const std::string name = detail::printable(path.string());
  if (cause == EEXIST) fail(ErrorCode::io, "{}: already exists", name);
  fail(ErrorCode::io, "{}: {}: {}", name, action, std::generic_category().message(cause));
}

bool link_descriptor(int descriptor, const fs::path& path) {
  const std::string self = fmt::format("/proc/self/fd/{}", descriptor);
  return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

bool rename_unless_present(const fs::path& from, const fs::path& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  if (errno != EINVAL && errno != ENOSYS) return false;
  // Network file systems lack the flag, but have links.
  return link(from.c_str(), to.c_str()) == 0 && unlink(from.c_str()) == 0;
}

}  // namespace

OutputFile::OutputFile(fs::path path, bool overwrite) : path_(std::move(path)), overwrite_(overwrite) {
  struct stat existing {};
  const bool exists = lstat(path_.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode) && !S_ISLNK(existing.st_mode)) {
    fail(ErrorCode::io, "{}: exists and is not a regular file", detail::printable(path_.string()));
  }
  if (exists && !overwrite_) errno = EEXIST;
  if (exists ? !overwrite_ : errno != ENOENT) fail_on(path_, "cannot create");

  // A private file stays private when it is replaced.
  const mode_t mode = exists && S_ISREG(existing.st_mode) ? existing.st_mode & 0777 : default_mode;
  if (access("/proc/self/fd", X_OK) == 0) {
    descriptor_ = open(folder_of(path_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  }
  if (descriptor_ < 0) {
    temporary_ = temporary_beside(path_);
    descriptor_ = open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
  }
  if (descriptor_ < 0) fail_on(path_, "cannot create");
}

OutputFile::~OutputFile() {
  close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::span<const std::byte> bytes) {
  // Starting large writes on their way now leaves `commit` little to wait for.
  const bool large = bytes.size() >= std::size_t{1} << 20;
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_on(path_, "cannot write");
    bytes = bytes.subspan(count);
  }
  if (large) sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
}

void OutputFile::commit() {
  if (fsync(descriptor_) != 0) fail_on(path_, "cannot write");
  if (temporary_.empty()) {
    if (link_descriptor(descriptor_, path_)) return;
    if (errno != EEXIST || !overwrite_) fail_on(path_, "cannot create");
    temporary_ = temporary_beside(path_);
    if (!link_descriptor(descriptor_, temporary_)) fail_on(path_, "cannot create");
  }
  const bool renamed = overwrite_ ? std::rename(temporary_.c_str(), path_.c_str()) == 0
                                  : rename_unless_present(temporary_, path_);
  if (!renamed) fail_on(path_, "cannot create");
  temporary_.clear();
}

}  // namespace zipflow
