#include "api/c/boundary.hpp"

#include <algorithm>
#include <cstring>

#include "api/c/text.hpp"

namespace zipflow::detail::c {

namespace {

// No struct will grow to this, so a larger size was never set.
constexpr u64 largest_struct = 4096;

// Every struct grows in steps of its first field's size.
bool is_struct_size(u64 bytes) { return bytes != 0 && bytes % sizeof(u64) == 0 && bytes <= largest_struct; }

u64 struct_size_of(const void* given) { return *static_cast<const u64*>(given); }

bool is_zero(std::span<const std::byte> bytes) {
  return std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{0}; });
}

zipflow_status report(zipflow_status status, const char* message, zipflow_error* error) {
  if (error != nullptr) write_message(message, error->message);
  return status;
}

}  // namespace

zipflow_status report_exception(zipflow_error* error) noexcept {
  try {
    throw;
  } catch (const Error& failure) {
    return report(static_cast<zipflow_status>(failure.code()), failure.what(), error);
  } catch (const std::bad_alloc&) {
    return report(ZIPFLOW_ERROR_OUT_OF_MEMORY, "out of memory", error);
  } catch (const std::exception& failure) {
    return report(ZIPFLOW_ERROR_UNEXPECTED, failure.what(), error);
  } catch (...) {
    return report(ZIPFLOW_ERROR_UNEXPECTED, "an exception of an unknown type", error);
  }
}

void fail_null(const char* name) { fail(ErrorCode::invalid_argument, "'{}' is null", name); }

void require_known_flags(u64 flags, u64 known) {
  if ((flags & ~known) != 0)
    fail(ErrorCode::unsupported, "this release does not know the flags {:#x}", flags & ~known);
}

void require_struct_size(u64 struct_size) {
  if (!is_struct_size(struct_size))
    fail(ErrorCode::invalid_argument, "'struct_size' is {}; set it to the size of its struct", struct_size);
}

void read_tagged(const void* given, std::span<std::byte> known, u64 first_release_size) {
  const u64 size = struct_size_of(given);
  if (size == 0 && is_zero(bytes_at(given, first_release_size, "options"))) return;
  require_struct_size(size);
  const u64 shared = std::min<u64>(size, known.size());
  if (!is_zero(bytes_at(given, size, "options").subspan(shared))) {
    fail(ErrorCode::unsupported, "an option is set beyond the {} bytes of its struct that this release knows",
         known.size());
  }
  std::memcpy(known.data(), given, shared);
}

void clear_tagged(void* given) noexcept {
  const u64 size = struct_size_of(given);
  if (!is_struct_size(size)) return;
  std::memset(given, 0, size);
  *static_cast<u64*>(given) = size;
}

void write_tagged(std::span<const std::byte> known, void* given) noexcept {
  const u64 shared = std::min<u64>(struct_size_of(given), known.size());
  std::memcpy(given, known.data(), shared);
  *static_cast<u64*>(given) = shared;
}

}  // namespace zipflow::detail::c
