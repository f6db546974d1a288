// Real GPUs, through the driver's primary contexts. Each of these throws `no_device` with the reason.
#pragma once

#include <vector>

#include "device/gpu.hpp"

namespace zipflow::detail {

// Of CUDA, as the driver supports it: 13000 for 13.0.
int cuda_version();
std::vector<GpuInfo> list_gpus();
std::unique_ptr<Gpu> open_cuda_gpu(int index);

// Never throws, and neither loads nor starts the driver: without one, all memory is pageable.
Residence locate_in_driver(const void* address) noexcept;
// By anyone in the process.
bool driver_is_loaded();

}  // namespace zipflow::detail
