// Ties the plans of an open table to the columns and the shared tables that they refer to.
#pragma once

#include "format/footer.hpp"

namespace zipflow::detail {

// Following the references of a plan, and theirs in turn, meets at most this many, counting repeats.
inline constexpr u32 max_references = 16;
// Of a plan with each reference replaced by its target.
inline constexpr u32 max_expanded_depth = 64;

// Checks a chunk's links, and fills in `Plan::target` and `Chunk::needs`. `group` is null for a chunk that is
// in none, and all of its plans must have been validated.
void link_chunk(Chunk& chunk, RowGroup* group, const std::vector<TableChunk>& tables);

}  // namespace zipflow::detail
