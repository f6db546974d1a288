#include "counted_loop.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "loops.hpp"

namespace zipflow::cc {
namespace {

constexpr size_t most_scans = 4;

// Carries out[i - 1] in a variable.
void carry_in_variables(const llvm::Loop& loop, const Facts& facts) {
  for (const Carried& value : carried_by(loop, facts)) {
    auto* load = llvm::dyn_cast<llvm::LoadInst>(value.previous);
    if (!load) continue;
    llvm::IRBuilder<> builder(loop.getLoopPreheader()->getTerminator());
    const llvm::SCEV* first =
        as_induction(facts.evolution.getSCEV(load->getPointerOperand()), loop)->getStart();
    llvm::Value* address = expand(first, &*builder.GetInsertPoint(), facts);
    if (!address) continue;
    auto* phi = llvm::PHINode::Create(load->getType(), 2, "", loop.getHeader()->begin());
    phi->addIncoming(builder.CreateAlignedLoad(load->getType(), address, load->getAlign()),
                     loop.getLoopPreheader());
    phi->addIncoming(value.next, loop.getLoopLatch());
    load->replaceAllUsesWith(phi);
  }
}

// Says where an inner loop leaves a position without running it.
void compute_exit_values(const llvm::Loop& inner, const Facts& facts) {
  llvm::BasicBlock* exit = inner.getUniqueExitBlock();
  if (!exit) return;
  for (llvm::PHINode& phi : exit->phis()) {
    if (phi.getNumIncomingValues() != 1 || !facts.evolution.isSCEVable(phi.getType())) continue;
    const llvm::SCEV* last = facts.evolution.getSCEVAtScope(phi.getIncomingValue(0), inner.getParentLoop());
    if (!facts.evolution.isLoopInvariant(last, &inner)) continue;
    if (llvm::Value* value = expand(last, inner.getLoopPreheader()->getTerminator(), facts))
      phi.replaceAllUsesWith(value);
  }
}

}  // namespace

llvm::Value* expand(const llvm::SCEV* expression, llvm::Instruction* place, const Facts& facts) {
  llvm::SCEVExpander expander(facts.evolution, place->getDataLayout(), "");
  if (llvm::isa<llvm::SCEVCouldNotCompute>(expression) || !expander.isSafeToExpandAt(expression, place))
    return nullptr;
  return expander.expandCodeFor(expression, nullptr, place);
}

void untangle_loops(llvm::Function& decoder, llvm::FunctionAnalysisManager& analyses) {
  const Facts facts = facts_of(decoder, analyses);
  for (const llvm::Loop* loop : facts.loops.getLoopsInPreorder())
    loop->isOutermost() ? carry_in_variables(*loop, facts) : compute_exit_values(*loop, facts);
  analyses.invalidate(decoder, llvm::PreservedAnalyses::none());
  llvm::EarlyCSEPass(/*UseMemorySSA=*/true).run(decoder, analyses);
  analyses.invalidate(decoder, llvm::PreservedAnalyses::none());
}

std::optional<CountedLoop> count(const llvm::Loop& loop, llvm::ArrayRef<llvm::Instruction*> writes,
                                 const Facts& facts) {
  llvm::IRBuilder<> builder(loop.getLoopPreheader()->getTerminator());
  llvm::Instruction* place = &*builder.GetInsertPoint();
  llvm::Value* back_edges = expand(facts.evolution.getBackedgeTakenCount(&loop), place, facts);
  if (!back_edges) return std::nullopt;
  CountedLoop counted{
      &loop, builder.CreateZExtOrTrunc(back_edges, builder.getInt64Ty()), {}, carried_by(loop, facts)};
  for (llvm::PHINode& phi : loop.getHeader()->phis()) {
    if (llvm::any_of(counted.scans, [&](const Carried& one) { return one.previous == &phi; })) continue;
    const llvm::SCEV* step =
        as_induction(facts.evolution.getSCEV(&phi), loop)->getStepRecurrence(facts.evolution);
    if (!counted.steps.emplace_back(&phi, expand(step, place, facts)).second) return std::nullopt;
  }
  const auto fits = [](const Carried& one) {
    const llvm::Type* type = one.next->getType();
    return one.scan && llvm::isa<llvm::PHINode>(one.previous) && type->isIntOrPtrTy() &&
           type->getScalarSizeInBits() <= 64;
  };
  if (counted.scans.size() > most_scans || !llvm::all_of(counted.scans, fits)) return std::nullopt;
  llvm::sort(counted.scans,
             [](const Carried& one, const Carried& other) { return one.scan->rank < other.scan->rank; });
  const llvm::BasicBlock* test = loop.getExitingBlock();
  counted.tests_first =
      test && llvm::all_of(writes, [&](const llvm::Instruction* write) {
        return !loop.contains(write) || facts.dominators.properlyDominates(test, write->getParent());
      });
  return counted;
}

}  // namespace zipflow::cc
