// The byte codecs on batches of chunks that are already on the GPU.
#pragma once

#include "gpu/gpu.hpp"
#include "report.hpp"
#include "settings.hpp"

namespace zipflow::bench {

// "text", "source" or "skewed".
HostBuffer bytes_named(const Settings& settings, std::string_view name, double scale);

void run_chunk_codecs(const Settings& settings, const Gpu& gpu, Report& report);

}  // namespace zipflow::bench
