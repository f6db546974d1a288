#include "spill/spill_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/checksum.hpp"
#include "base/error.hpp"

namespace zipflow::detail {
namespace {

int open_unnamed(const std::filesystem::path& folder) {
  // O_EXCL keeps it from ever being given a name.
  int descriptor = open(folder.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor >= 0 || (errno != EOPNOTSUPP && errno != EISDIR)) return descriptor;
  std::string name = folder / ".zipflow-spill-XXXXXX";
  descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor >= 0) unlink(name.c_str());
  return descriptor;
}

std::filesystem::path temporary_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

}  // namespace

SpillFile::SpillFile(const std::filesystem::path& folder) {
  const std::filesystem::path chosen = folder.empty() ? temporary_folder() : folder;
  name_ = "the spill file in " + in_quotes(chosen.string());
  const std::string action = "cannot create " + name_;
  descriptor_ = open_unnamed(chosen);
  if (descriptor_ < 0) fail_system(action);
}

SpillFile::~SpillFile() { close(descriptor_); }

u64 SpillFile::available_bytes() const {
  struct statvfs disk {};
  if (fstatvfs(descriptor_, &disk) != 0) fail_system("cannot measure the disk of " + name_);
  return disk.f_bavail * disk.f_frsize;
}

u64 SpillFile::size_limit() {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

u64 SpillFile::write(u64 offset, std::span<const u8> bytes) {
  for (u64 done = 0; done < bytes.size();) {
    const ssize_t count = pwrite(descriptor_, bytes.data() + done, bytes.size() - done, offset + done);
    if (count < 0 && errno != EINTR) fail_system("cannot write " + name_);
    if (count > 0) done += count;
  }
  return checksum(bytes);
}

void SpillFile::read(u64 offset, std::span<u8> bytes, u64 sum) {
  for (u64 done = 0; done < bytes.size();) {
    const ssize_t count = pread(descriptor_, bytes.data() + done, bytes.size() - done, offset + done);
    if (count < 0 && errno != EINTR) fail_system("cannot read " + name_);
    if (count == 0) fail(ErrorCode::corrupt, "{} is damaged: it ends before byte {}", name_, offset + done);
    if (count > 0) done += count;
  }
  if (checksum(bytes) != sum)
    fail(ErrorCode::corrupt, "{} is damaged: the bytes from {} fail their checksum", name_, offset);
}

void SpillFile::discard(u64 offset, u64 bytes) noexcept {
  fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, bytes);
}

}  // namespace zipflow::detail
