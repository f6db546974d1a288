// What the sources of all kernels have in common.
#pragma once

#include <fmt/core.h>

#include "base/numbers.hpp"

namespace zipflow::detail {

inline constexpr const char* kernel_name = "kernel";

// The constants that simt/block.cuh needs before anything is included.
inline std::string block_constants(u32 threads, u32 scan_values) {
  return fmt::format(
      "namespace zf {{\nconstexpr unsigned block_threads = {};\nconstexpr unsigned scan_values = {};\n}}\n\n",
      threads, scan_values);
}

// With no bound on registers if `resident_blocks` is 0.
inline std::string kernel_declaration(u32 resident_blocks, std::string_view parameters) {
  return fmt::format("ZF_KERNEL{} void {}({})",
                     resident_blocks == 0 ? "" : fmt::format("_OF({})", resident_blocks), kernel_name,
                     parameters);
}

// A kernel that passes one struct to one function. Both are named from inside `zf`.
struct CallingKernel {
  std::string_view header;
  std::string_view function;
  std::string_view parameters;
  u32 threads = 0;
  u32 scan_values = 1;
  u32 resident_blocks = 0;

  std::string source() const {
    return fmt::format(
        "{}#include \"{}\"\n\n{} {{ zf::{}(job); }}\n", block_constants(threads, scan_values), header,
        kernel_declaration(resident_blocks, fmt::format("ZF_PARAMETERS(zf::{}) job", parameters)), function);
  }
};

}  // namespace zipflow::detail
