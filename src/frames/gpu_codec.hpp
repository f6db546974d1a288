// The source of the kernels that a GPU's frame codec loads.
#pragma once

#include <string>
#include <vector>

namespace zipflow::detail {

std::vector<std::string> frame_kernel_sources();

}  // namespace zipflow::detail
