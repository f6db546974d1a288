// What the program around the library has done with CUDA. None of these loads or starts the driver.
#pragma once

#include <optional>

#include "base/numbers.hpp"
#include "zipflow/device.hpp"

namespace zipflow::detail {

// The GPU that CUDA's runtime would use on this thread. Empty if a context other than a primary one is
// current.
std::optional<int> current_gpu() noexcept;
// It changes when the GPU is reset. 0 if the context is not up.
u64 primary_context_id(int index) noexcept;
// Whether the stream's work goes into a graph, or may.
bool is_capturing(Stream stream) noexcept;

// While it lives, this thread may allocate and wait without spoiling a graph that is being captured.
class OutsideCapture {
 public:
  OutsideCapture() noexcept;
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture();

 private:
  std::optional<int> earlier_mode_;
};

}  // namespace zipflow::detail
