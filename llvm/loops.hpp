// Turns the dependences of loops into findings.
#pragma once

#include "analysis.hpp"
#include "scans.hpp"

namespace zipflow::cc {

// All that keeps the function's loops from being parallel. Its loops must be in simplified form, and
// only plain loads, stores, copies and fills may touch memory.
std::vector<Finding> find_dependences(const Facts& facts);

// What one iteration hands to the next, other than induction variables.
std::vector<Carried> carried_by(const llvm::Loop& loop, const Facts& facts);

}  // namespace zipflow::cc
