// Puts what a loop does in formulas, so that an iteration needs none before it to have run.
#pragma once

#include "scans.hpp"

namespace zipflow::cc {

// A loop whose iterations can each be entered directly.
struct CountedLoop {
  const llvm::Loop* loop;
  llvm::Value* back_edges;  // how often it goes round, in 64 bits; known in the preheader, as are the steps
  std::vector<std::pair<llvm::PHINode*, llvm::Value*>> steps;  // of each induction variable
  std::vector<Carried> scans;  // each one's slot in the state is its place here
  bool tests_first;            // so the last turn, which leaves the loop, writes nothing
};

// Carries in variables what outer loops carry in memory, and computes what inner ones leave behind.
void untangle_loops(llvm::Function& decoder, llvm::FunctionAnalysisManager& analyses);

// Adds the formulas to the preheader. None if one is missing, or if the loop carries more than a few scans.
std::optional<CountedLoop> count(const llvm::Loop& loop, llvm::ArrayRef<llvm::Instruction*> writes,
                                 const Facts& facts);

// Computes the expression ahead of `place`. Null if it cannot be.
llvm::Value* expand(const llvm::SCEV* expression, llvm::Instruction* place, const Facts& facts);

}  // namespace zipflow::cc
