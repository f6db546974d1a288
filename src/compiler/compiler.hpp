// From a graph's shape to its kernels' source. It needs no GPU.
#pragma once

#include <memory>

#include "compiler/fusion.hpp"
#include "compiler/source.hpp"

namespace zipflow::detail {

struct GeneratedProgram : Program {
  // For each kernel.
  std::vector<Schedule> schedules;
  std::vector<std::string> sources;
};

// Remembers its results, so that a shape seen before costs a lookup.
std::shared_ptr<const GeneratedProgram> generate(const Shape& shape, const Tuning& tuning);

}  // namespace zipflow::detail
