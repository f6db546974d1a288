// A copy of a function in which a buffer can be followed: its helpers are inlined and its variables are in
// registers, whatever the user's -O level. It replaces the function only if a loop is rewritten.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/InstIterator.h>

#include "calls.hpp"

namespace zipflow::cc::rewrite {

// A list that stays good while others are added.
inline llvm::SmallVector<llvm::Instruction*> instructions_of(llvm::Function& function) {
  return llvm::to_vector(llvm::make_pointer_range(llvm::instructions(function)));
}

void run_passes(llvm::Function& function, llvm::StringRef pipeline);

// What a function does, with the helpers that it calls.
struct Extent {
  std::size_t instructions = 0;
  std::size_t stack_bytes = 0;
  bool decodes = false;
  bool copies = false;
};

class Extents {
 public:
  Extent of(const llvm::Function& function);

 private:
  llvm::DenseMap<const llvm::Function*, Extent> known_;
};

class Draft {
 public:
  // A call of a decoder or a copy then ends its block, and does not unwind.
  Draft(llvm::Function& original, Extents& extents);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { function_.eraseFromParent(); }

  llvm::Function& function() { return function_; }
  bool has_inlined(const llvm::Function* helper) const { return inlined_.contains(helper); }
  void replace_original();

 private:
  void inline_helpers(Extents& extents);

  llvm::Function& original_;
  llvm::Function& function_;
  llvm::SmallPtrSet<const llvm::Function*, 16> inlined_;
};

}  // namespace zipflow::cc::rewrite
