#include "rewrite/plan.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "library_calls.hpp"
#include "rewrite/known_calls.hpp"

namespace zipflow::cc::rewrite {
namespace {

// The library hears of each store, which takes far longer than a loop over a chunk's bytes does.
const llvm::Instruction* store_in_plain_loop(const llvm::Loop& loop) {
  const llvm::Instruction* store = nullptr;
  for (const llvm::BasicBlock* block : loop.blocks()) {
    for (const llvm::Instruction& instruction : *block) {
      if (decoder_called_by(instruction)) return nullptr;
      if (llvm::isa<llvm::StoreInst>(instruction)) store = &instruction;
    }
  }
  return store;
}

Refusal check_loop(const Buffer& buffer, const llvm::DominatorTree& dominators, ListedLoop& listed) {
  const llvm::Loop& loop = *listed.outer;
  for (const llvm::Instruction* allocation : buffer.allocations) {
    if (loop.contains(allocation))
      return "the host buffer is allocated inside the loop" + on_line(*allocation);
  }
  for (const llvm::CallBase* copy : buffer.copies) {
    if (loop.contains(copy)) return describe(*copy) + " is inside the loop";
  }
  llvm::SmallVector<llvm::BasicBlock*> latches;
  loop.getLoopLatches(latches);
  const auto always_runs = [&](const llvm::BasicBlock* block) {
    return llvm::all_of(latches,
                        [&](const llvm::BasicBlock* latch) { return dominators.dominates(block, latch); });
  };
  for (const llvm::Loop* other : loop.getLoopsInPreorder()) {
    const llvm::Instruction* store = always_runs(other->getHeader()) ? store_in_plain_loop(*other) : nullptr;
    if (store) return "an inner loop writes memory" + on_line(*store) + ", and would be slowed down";
  }
  for (const llvm::BasicBlock* block : loop.blocks()) {
    for (const llvm::Instruction& instruction : *block) {
      if (!writes_anywhere(instruction)) continue;
      if (always_runs(block)) return describe(instruction) + " may change the chunks that come later";
      if (!listed.interruption) listed.interruption = &instruction;
    }
  }
  return make_listing(buffer, *listed.inner, loop, dominators, listed.listing);
}

}  // namespace

// An atomic or volatile access may let another thread's writes in.
bool writes_anywhere(const llvm::Instruction& instruction) {
  if (instruction.isAtomic() || instruction.isVolatile()) return true;
  if (llvm::isa<llvm::StoreInst, llvm::MemIntrinsic>(instruction) || decoder_called_by(instruction))
    return false;
  const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  if (intrinsic &&
      (intrinsic->isAssumeLikeIntrinsic() || intrinsic->getIntrinsicID() == llvm::Intrinsic::prefetch))
    return false;
  const Role harmless[] = {Role::allocates, Role::frees,      Role::computes,
                           Role::peeks,     Role::tells_time, Role::is_quiet};
  return instruction.mayWriteToMemory() && !llvm::is_contained(harmless, role_of(instruction));
}

bool may_start_cuda(const Buffer& buffer) {
  const auto may_change_settings = [&](const llvm::Instruction& instruction) {
    const Role role = role_of(instruction);
    return buffer.is_between(instruction) && writes_anywhere(instruction) &&
           (role == Role::unknown || role == Role::resets);
  };
  return llvm::none_of(llvm::instructions(buffer.copies.front()->getFunction()), may_change_settings);
}

// A list is best as long as it can be, so the outermost loop is tried first.
Refusal add_loop_of(const llvm::CallBase& decoder, const llvm::LoopInfo& loops,
                    const llvm::DominatorTree& dominators, Plan& plan) {
  const llvm::Loop* inner = loops.getLoopFor(decoder.getParent());
  if (!inner) return "it is not in a loop";
  if (llvm::any_of(plan.loops, [&](const ListedLoop& listed) { return listed.inner == inner; })) return {};
  llvm::SmallVector<const llvm::Loop*> nest;
  for (const llvm::Loop* loop = inner; loop; loop = loop->getParentLoop()) nest.push_back(loop);
  Refusal refusal;
  for (const llvm::Loop* outer : llvm::reverse(nest)) {
    ListedLoop listed{inner, outer};
    refusal = check_loop(plan.buffer, dominators, listed);
    if (refusal) continue;
    plan.loops.push_back(std::move(listed));
    break;
  }
  return refusal;
}

}  // namespace zipflow::cc::rewrite
