#include "files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

namespace zfzip {
namespace {

// Whether to try a failed call again. Whoever shares a descriptor may have made it non-blocking.
bool waited_for(int descriptor, short event) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd wanted{descriptor, event};
  return poll(&wanted, 1, -1) >= 0 || errno == EINTR;
}

}  // namespace

FileError::FileError(std::string_view name, int number)
    : std::runtime_error(fmt::format("{}: {}", name, std::generic_category().message(number))) {}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

void prepare_standard_descriptors() {
  // With the usual 64 KiB, the two ends of a pipe take turns.
  constexpr int pipe_bytes = 1 << 20;
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // The wrong way round, so that its use still fails.
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    const int present = descriptor == STDERR_FILENO ? -1 : fcntl(descriptor, F_GETPIPE_SZ);
    if (present > 0 && present < pipe_bytes) fcntl(descriptor, F_SETPIPE_SZ, pipe_bytes);
  }
}

zipflow::ByteReader reader_of(int descriptor, std::string name) {
  posix_fadvise(descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
  return [descriptor, name = std::move(name)](std::span<std::byte> room) -> std::size_t {
    while (true) {
      const ssize_t bytes = read(descriptor, room.data(), room.size());
      if (bytes >= 0) return bytes;
      if (!waited_for(descriptor, POLLIN)) throw FileError(name, errno);
    }
  };
}

void write_all(int descriptor, std::string_view name, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && !waited_for(descriptor, POLLOUT)) throw WriteError(name, errno);
    if (written > 0) bytes = bytes.subspan(written);
  }
}

std::vector<std::string> entries_of(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error))
    paths.push_back(entry->path());
  if (error) throw FileError(folder, error.value());
  std::ranges::sort(paths);
  return paths;
}

bool is_present(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0;
}

bool is_same_file(const struct stat& one, const struct stat& other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

}  // namespace zfzip
