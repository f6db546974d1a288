// Makes a buffer resident, from its last piece to its first. This only queues the work, as far as it can: the
// block's fences say when it is done. One piece is decoded while the next crosses the link.
#pragma once

#include "spill/contents.hpp"
#include "spill/courier.hpp"
#include "spill/workspace.hpp"

namespace zipflow::detail {

// With no target, the buffer's own block must have its full size.
void restore(Contents& contents, Block target, Workspace& workspace, Courier& courier);

}  // namespace zipflow::detail
