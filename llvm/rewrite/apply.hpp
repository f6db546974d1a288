// Sends a draft's decoders and copies through the library, and tells that of all else that concerns them.
#pragma once

#include "rewrite/plan.hpp"

namespace zipflow::cc::rewrite {

// No two plans share a decoder or a copy. They, and any analysis of the function, are stale afterwards.
void apply_plans(llvm::ArrayRef<Plan> plans, llvm::Function& function);

}  // namespace zipflow::cc::rewrite
