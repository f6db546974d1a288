// The calls in a function, for whatever inlines its helpers.
#pragma once

#include <llvm/IR/Function.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstrTypes.h>

namespace zipflow::cc {

inline llvm::SmallVector<llvm::CallBase*> calls_in(llvm::Function& function) {
  llvm::SmallVector<llvm::CallBase*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) calls.push_back(call);
  }
  return calls;
}

// Null unless it calls a body in this module that the linker cannot replace.
inline llvm::Function* helper_called_by(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  llvm::Function* callee = call ? call->getCalledFunction() : nullptr;
  return callee && !callee->isDeclaration() && !callee->isInterposable() ? callee : nullptr;
}

}  // namespace zipflow::cc
