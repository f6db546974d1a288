// A listing runs past checks at which its loop would have left, so it must be safe on any values.
#pragma once

#include <llvm/IR/Function.h>

namespace zipflow::cc::rewrite {

// Makes the listing return before `place`, unless the condition holds.
void stop_unless(llvm::Value* condition, llvm::Instruction& place);

// It then asks the library before each load and each iteration, does not divide by zero, and never acts on
// poison. It must have no stores, and no calls but of the library and of functions that only peek or compute.
void make_safe(llvm::Function& listing);

}  // namespace zipflow::cc::rewrite
