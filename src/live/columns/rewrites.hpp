// The runs that fill one buffer of a joined array from its parts. Whatever can cross as it is does, and the
// rest is made by the engine's threads on its way. The runs read the parts' buffers, but keep nothing else of
// them.
#pragma once

#include "frames/arrays/survey.hpp"
#include "live/columns/bits.hpp"
#include "live/runs.hpp"

namespace zipflow::detail {

// From the numbers that a part's indices or views hold, to those of the joined array. Null if none changes.
using Renumbering = std::shared_ptr<const Array<u32>>;

Renumbering unless_identity(Renumbering numbers);

// End to end. The rest of the last byte is clear.
void add_bitmap_runs(std::span<const BitStretch> stretches, u8* to, std::vector<Run>& runs);

// The first `count` of a part's offsets, as numbers of `width` bytes that start from `base`.
Run offsets_run(const Type& type, const ArrayShape& part, u64 count, u64 base, u32 width, u8* to);

// A number that is out of range is an error that names the column, unless its row is null.
Run indices_run(const Field& field, const ArrayShape& part, Renumbering entries, const Field* column, u8* to);
Run views_run(const Field& field, const ArrayShape& part, Renumbering buffers, const Field* column, u8* to);

}  // namespace zipflow::detail
