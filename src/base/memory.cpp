#include "base/memory.hpp"

#include <sys/mman.h>

#include <cstdlib>

#include "base/error.hpp"

namespace zipflow::detail {
namespace {

constexpr u64 huge_page = 2 * mebibyte;

[[noreturn]] void fail_allocation(u64 bytes) {
  fail(ErrorCode::out_of_memory, "cannot allocate {} bytes of host memory", bytes);
}

}  // namespace

Memory map_pages(u64 bytes) {
  const u64 mapped = bytes + huge_page;  // room to start on a huge page
  void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) fail_allocation(bytes);
  auto* aligned = reinterpret_cast<u8*>(align_up(reinterpret_cast<u64>(start), huge_page));
  madvise(aligned, bytes, MADV_HUGEPAGE);
  return {aligned, [start, mapped](u8*) { munmap(start, mapped); }};
}

Memory allocate_host(u64 bytes) {
  if (bytes >= huge_page) return map_pages(bytes);
  void* block = nullptr;
  if (posix_memalign(&block, memory_alignment, bytes == 0 ? 1 : bytes) != 0) fail_allocation(bytes);
  return {static_cast<u8*>(block), [](u8* address) { std::free(address); }};
}

}  // namespace zipflow::detail
