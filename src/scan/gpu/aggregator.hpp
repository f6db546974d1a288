// Gathers a query's groups on a GPU, and reads them back. aggregate.cuh has the kernel.
#pragma once

#include "scan/gpu/fuser.hpp"

namespace zipflow::detail::scans {

Groups aggregate_on_gpu(Resident& resident, DeviceQueue& queue, Run& run);

}  // namespace zipflow::detail::scans
