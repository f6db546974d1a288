// The GPU that a program's copies on this thread go through. CUDA is started for it only with `may_start`,
// since the program may have yet to choose a GPU, or to fork.
#pragma once

#include "device/card.hpp"

namespace zipflow::detail::loops {

// Quick, and opens nothing.
bool may_have_card(bool may_start);
// Null if it is not up, has a context of the program's own, or has been reset since the first of these calls.
std::shared_ptr<Card> program_card(bool may_start);

}  // namespace zipflow::detail::loops
