// From a graph's shape to its kernels' source. It needs no GPU.
#pragma once

#include <memory>

#include "compiler/fusion.hpp"
#include "compiler/source.hpp"

namespace zipflow::detail {

struct ScheduledKernel {
  Shape shape;
  Schedule schedule;
  std::string source;
};

std::shared_ptr<const ScheduledKernel> schedule_kernel(const Shape& shape, const Schedule& schedule);

struct GeneratedProgram : Program {
  // For each kernel, under the default limits. A card may know better: see device/schedule_book.hpp.
  std::vector<std::shared_ptr<const ScheduledKernel>> generic;
};

// Remembers its results, so that a shape seen before costs a lookup.
std::shared_ptr<const GeneratedProgram> generate(const Shape& shape, bool fuse = true);

}  // namespace zipflow::detail
