// Ranges for NVIDIA's profilers, in the domain "ZipFlow". They cost a few nanoseconds with no profiler
// attached, and do nothing in a build that lacks NVTX's header.
#pragma once

namespace zipflow::detail {

// It ends on the thread that began it.
class NvtxRange {
 public:
  explicit NvtxRange(const char* name) noexcept;
  ~NvtxRange();
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
};

}  // namespace zipflow::detail
