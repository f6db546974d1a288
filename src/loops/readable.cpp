#include "loops/readable.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <fstream>

namespace zipflow::detail::loops {
namespace {

// The kernel gives an error where a load would give a signal. It is called directly, since a sanitizer's
// `write` would object to the address.
bool kernel_can_read(u64 address) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return false;
  const bool is_read = syscall(SYS_write, ends[1], address, 1) == 1;
  for (const int end : ends) close(end);
  return is_read;
}

}  // namespace

Readable::Readable() {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {  // begin-end rwxp ...
    char* rest = nullptr;
    const u64 begin = std::strtoull(line.c_str(), &rest, 16);
    const u64 end = std::strtoull(rest + 1, &rest, 16);
    if (rest[1] == 'r') mappings_.push_back({{begin, end}});
  }
}

bool Readable::holds(Range range) {
  auto mapping =
      std::ranges::upper_bound(mappings_, range.begin, {}, [](const Mapping& one) { return one.range.end; });
  for (; range.begin < range.end; range.begin = mapping++->range.end) {
    if (mapping == mappings_.end() || range.begin < mapping->range.begin) return false;
    // A mapping may run past the end of its file.
    if (!mapping->is_whole) mapping->is_whole = kernel_can_read(mapping->range.end - 1);
    if (!*mapping->is_whole) return false;
  }
  return true;
}

}  // namespace zipflow::detail::loops
