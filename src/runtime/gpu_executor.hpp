// Carries out a load on a GPU. Kernels run on the caller's stream and copies on another, so the link stays
// busy:
//
//   CPU threads   read and check piece n+2        (only if the table is not pinned)
//   copy stream   copy piece n+1 into the ring
//   the caller's  decode piece n
#pragma once

#include "runtime/work.hpp"

namespace zipflow::detail {

// Zeroes the parts of the output that kernels only add to, or never write.
void queue_clears(const Work& work, Gpu& gpu, Stream stream);

// Returns once the output is complete. On an error, nothing that it queued is still running.
void run_on_gpu(const Source& source, const Work& work, Card& card, const OutputMemory& memory,
                const LoadOptions& options);
// Exactly what it allocates on the GPU besides the output.
u64 gpu_working_bytes(const Source& source, const Work& work, const Card& card, u64 memory_limit);

}  // namespace zipflow::detail
