// Writes a query's rows on a GPU. rows.cuh has the kernels.
//
// How many rows there are is known only afterwards, so the outputs get room for all of them, or for as many
// as memory allows. If that proves too little, the kernels have still counted, and a second pass has the
// exact sizes.
#pragma once

#include "scan/gpu/fuser.hpp"

namespace zipflow::detail::scans {

OutputArray project_on_gpu(Resident& resident, DeviceQueue& queue, Run& run, Field& schema);

}  // namespace zipflow::detail::scans
