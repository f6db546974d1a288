#include "pending_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>

#include "names.hpp"
#include "signals.hpp"

namespace zfzip {
namespace {

constexpr mode_t private_mode = 0600;

bool rename_unless_present(const char* from, const char* to) {
  if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) return true;
  if (errno != EINVAL && errno != ENOSYS) return false;
  // Network file systems lack the flag, and some lack links too.
  if (link(from, to) == 0) return unlink(from) == 0;
  return errno != EEXIST && !is_present(to) && std::rename(from, to) == 0;
}

// Some file systems have nothing to flush, and say so.
bool flush_to_disk(int descriptor) { return fsync(descriptor) == 0 || errno == EINVAL; }

}  // namespace

PendingFile::PendingFile(std::string path, bool is_durable)
    : path_(std::move(path)), folder_(std::string(folder_of(path_)) + "."), is_durable_(is_durable) {
  // With no name, even a process that is killed leaves nothing.
  if (access("/proc/self/fd", X_OK) == 0)
    descriptor_ = Descriptor(open(folder_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, private_mode));
  if (descriptor_) return;
  name_temporarily([&](const char* name) {
    descriptor_ = Descriptor(open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, private_mode));
    return static_cast<bool>(descriptor_);
  });
}

PendingFile::~PendingFile() {
  if (temporary_.empty()) return;
  const HeldSignals held;
  unlink(temporary_.c_str());
  remove_on_signal("");
}

void PendingFile::name_temporarily(const std::function<bool(const char*)>& create) {
  std::random_device random;
  const std::string name = fmt::format("{}.zfzip-{:08x}{:08x}.tmp", folder_of(path_), random(), random());
  const HeldSignals held;
  if (!create(name.c_str())) throw FileError(path_, errno);
  temporary_ = name;
  remove_on_signal(name);
}

void PendingFile::write(std::span<const std::byte> bytes) {
  constexpr off_t stretch_bytes = 4 << 20;
  write_all(descriptor_.get(), path_, bytes);
  written_ += static_cast<off_t>(bytes.size());
  // Starting the disk now leaves `commit` little to wait for.
  if (!is_durable_ || written_ - on_its_way_ < stretch_bytes) return;
  const off_t end = written_ - written_ % stretch_bytes;
  sync_file_range(descriptor_.get(), on_its_way_, end - on_its_way_, SYNC_FILE_RANGE_WRITE);
  on_its_way_ = end;
}

// The group comes before the mode, so that the wrong group never has it, and the owner last, since only an
// owner may set the rest. Few users may give a file away, so that is no failure.
int PendingFile::take_attributes(const struct stat& source) {
  constexpr mode_t permissions = 0777;
  const int file = descriptor_.get();
  const std::array times{source.st_atim, source.st_mtim};
  int failure = futimens(file, times.data()) == 0 ? 0 : errno;
  std::ignore = fchown(file, -1, source.st_gid);
  if (fchmod(file, source.st_mode & permissions) != 0) failure = errno;
  std::ignore = fchown(file, source.st_uid, -1);
  return failure;
}

bool PendingFile::link_as(const char* path) const {
  const std::string self = fmt::format("/proc/self/fd/{}", descriptor_.get());
  return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

void PendingFile::commit(const std::string& path, bool overwrite) {
  path_ = path;
  if (is_durable_ && !flush_to_disk(descriptor_.get())) throw WriteError(path, errno);
  if (temporary_.empty() && !link_as(path.c_str())) {
    if (errno != EEXIST || !overwrite) throw FileError(path, errno);
    name_temporarily([&](const char* name) { return link_as(name); });
  }
  if (!temporary_.empty()) {
    // A network file system may tell of a full disk only now.
    if (close(descriptor_.release()) != 0) throw WriteError(path, errno);
    const HeldSignals held;
    const char* from = temporary_.c_str();
    if (!(overwrite ? std::rename(from, path.c_str()) == 0 : rename_unless_present(from, path.c_str())))
      throw FileError(path, errno);
    temporary_.clear();
    remove_on_signal("");
  }
  if (is_durable_) flush_folder();
}

// A folder that may not be read cannot be opened to flush it.
void PendingFile::flush_folder() const {
  const Descriptor folder(open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder && !flush_to_disk(folder.get())) throw WriteError(path_, errno);
}

}  // namespace zfzip
