// Codes a batch of any chunks, wherever they lie.
#pragma once

#include "batches/side.hpp"

namespace zipflow::detail::batches {

// Throws `invalid_argument` for a level that the codec lacks.
void require_level(const ByteCodec& codec, std::optional<int> level);

std::shared_ptr<PendingChunks> code_batch(const Task& task, std::span<const ByteChunk> chunks);

}  // namespace zipflow::detail::batches
