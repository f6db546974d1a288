// Clang and the optimiser make operations of plain C that the printer has no words for. This puts plain ones
// in their place.
#pragma once

#include <llvm/IR/Function.h>

namespace zipflow::cc {

// It comes last, since the optimiser would undo it.
void spell_out(llvm::Function& part);

}  // namespace zipflow::cc
