// Writes a kernel as CUDA source. It is made of the steps' names and of small numbers: no text from a file or
// a query.
#pragma once

#include <span>
#include <string>

#include "compiler/schedule.hpp"
#include "ir/kernel_source.hpp"

namespace zipflow::detail {

// The kernel takes `(const u64* arguments, u32* status)`. Block (x, y) decodes the x-th few tiles of the
// chunk whose row of arguments is y, and writes that row's tag to `status` if the chunk is damaged.
std::string emit_source(const Shape& kernel, const Schedule& schedule);
std::string_view name_of(Pattern pattern);
// A line for each stage, for people.
std::string describe_stages(const Shape& kernel, const Schedule& schedule);

struct DeviceHeader {
  const char* name;
  const char* text;
};

// Every .cuh file, embedded by the build.
std::span<const DeviceHeader> device_headers();
u64 headers_checksum();

}  // namespace zipflow::detail
