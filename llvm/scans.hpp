// Dependences through values: is what one iteration hands to the next an associative scan?
//
// It is if the next value is the previous one, combined by one operator with terms that do not depend on it,
// under conditions that do not either. Terms may use other scans, so long as those form no cycle.
#pragma once

#include <optional>
#include <vector>

#include "accesses.hpp"

namespace zipflow::cc {

enum class Operator { sum, exclusive_or, signed_min, signed_max, unsigned_min, unsigned_max };

struct Scan {
  Operator combine;
  bool never_wraps;   // as a signed number
  unsigned rank = 0;  // its terms use only scans of a lower one
};

struct Carried {
  llvm::Instruction* previous;  // a phi of the loop's header, or a load of the previous output
  llvm::Value* next;
  std::optional<Scan> scan;
};

const char* name_of(Operator combine);

// Sets `scan` wherever it can be proved.
void find_scans(std::vector<Carried>& carried, const std::vector<Access>& accesses, const llvm::Loop& loop,
                const Facts& facts);

}  // namespace zipflow::cc
