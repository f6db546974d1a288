#include "device/host.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <optional>

#include "base/error.hpp"

namespace zipflow::detail {
namespace {

constexpr u64 smallest_host_slab = 64 * kibibyte;  // whole pages on every processor

u64 physical_bytes() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

// The number after the word `key`, or else the first.
std::optional<u64> number_in(const char* path, std::string_view key = "") {
  std::ifstream file(path);
  std::string word;
  while (word != key && file >> word) {
  }
  u64 number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

}  // namespace

u64 available_host_bytes() {
  u64 bytes = number_in("/proc/meminfo", "MemAvailable:").value_or(physical_bytes() / kibibyte) * kibibyte;
  for (const char* limit : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"})
    bytes = std::min(bytes, number_in(limit).value_or(bytes));
  return bytes;
}

MemoryTraits HostBackend::memory_traits() {
  return {physical_bytes(), available_host_bytes(), smallest_host_slab, true};
}

Memory HostBackend::reserve_addresses(u64 bytes) {
  void* start = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) fail(ErrorCode::out_of_memory, "cannot reserve {} bytes of addresses", bytes);
  madvise(start, bytes, MADV_HUGEPAGE);
  return {static_cast<u8*>(start), [bytes](u8* address) { munmap(address, bytes); }};
}

void HostBackend::map(u8* address, u64 bytes, Slab) {
  if (mprotect(address, bytes, PROT_READ | PROT_WRITE) != 0)
    fail(ErrorCode::out_of_memory, "cannot map {} bytes of host memory", bytes);
}

void HostBackend::unmap(u8* address, u64 bytes) noexcept {
  madvise(address, bytes, MADV_DONTNEED);
  mprotect(address, bytes, PROT_NONE);
}

}  // namespace zipflow::detail
