// Carries out a load on CPU threads, a chunk to a thread and a tile at a time.
#pragma once

#include "runtime/work.hpp"

namespace zipflow::detail {

void run_on_cpu(const Source& source, const Work& work, const LoadOptions& options);
// An upper bound on what it allocates besides the output.
u64 cpu_working_bytes(const Source& source, const Work& work, unsigned threads);

}  // namespace zipflow::detail
