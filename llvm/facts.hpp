// What LLVM knows about one simplified function, and the questions that every part of the analysis asks.
#pragma once

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/DemandedBits.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>

namespace zipflow::cc {

struct Facts {
  llvm::LoopInfo& loops;
  llvm::DominatorTree& dominators;
  llvm::ScalarEvolution& evolution;
  llvm::AAResults& aliases;
  llvm::DemandedBits& demanded_bits;
};

inline Facts facts_of(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  return {analyses.getResult<llvm::LoopAnalysis>(function),
          analyses.getResult<llvm::DominatorTreeAnalysis>(function),
          analyses.getResult<llvm::ScalarEvolutionAnalysis>(function),
          analyses.getResult<llvm::AAManager>(function),
          analyses.getResult<llvm::DemandedBitsAnalysis>(function)};
}

// The expression, if it changes by the same amount in each iteration of the loop.
inline const llvm::SCEVAddRecExpr* as_induction(const llvm::SCEV* expression, const llvm::Loop& loop) {
  const auto* induction = llvm::dyn_cast<llvm::SCEVAddRecExpr>(expression);
  return induction && induction->getLoop() == &loop && induction->isAffine() ? induction : nullptr;
}

// The blocks on any way from `first`, which dominates `last`, to `last`. Both are among them.
inline llvm::SmallPtrSet<const llvm::BasicBlock*, 8> blocks_between(const llvm::BasicBlock* first,
                                                                    const llvm::BasicBlock* last) {
  llvm::SmallPtrSet<const llvm::BasicBlock*, 8> found{first};
  llvm::SmallVector<const llvm::BasicBlock*> waiting{last};
  while (!waiting.empty()) {
    const llvm::BasicBlock* block = waiting.pop_back_val();
    if (found.insert(block).second) llvm::append_range(waiting, llvm::predecessors(block));
  }
  return found;
}

// Code inlined from another file takes the line of its call. Code with no line takes its loop's.
inline unsigned line_of(const llvm::Instruction& instruction, const Facts& facts) {
  const llvm::DISubprogram* function = instruction.getFunction()->getSubprogram();
  if (!function) return 0;
  const llvm::Loop* loop = facts.loops.getLoopFor(instruction.getParent());
  for (const llvm::DebugLoc& start :
       {instruction.getDebugLoc(), loop ? loop->getStartLoc() : llvm::DebugLoc()}) {
    for (const llvm::DILocation* place = start.get(); place; place = place->getInlinedAt()) {
      if (place->getLine() != 0 && place->getFile() == function->getFile()) return place->getLine();
    }
  }
  return function->getLine();
}

inline unsigned line_of(const llvm::Loop& loop, const Facts& facts) {
  return line_of(*loop.getHeader()->getTerminator(), facts);
}

}  // namespace zipflow::cc
