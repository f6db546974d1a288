#include "rewrite/safety.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>

#include "rewrite/draft.hpp"
#include "rewrite/known_calls.hpp"
#include "rewrite/runtime.hpp"

namespace zipflow::cc::rewrite {
namespace {

void stop_unless_readable(llvm::Value* address, llvm::Value* bytes, llvm::Instruction& place) {
  RuntimeBuilder builder(&place);
  llvm::Value* loop = place.getFunction()->getArg(0);
  stop_unless(builder.CreateIsNotNull(builder.call("can_read", builder.getInt32Ty(), {loop, address, bytes})),
              place);
}

void drop_assumptions(llvm::Instruction& instruction) {
  instruction.dropPoisonGeneratingAnnotations();
  instruction.setMetadata(llvm::LLVMContext::MD_loop, nullptr);
  if (llvm::isa<llvm::PHINode>(instruction) || llvm::isSafeToSpeculativelyExecute(&instruction)) return;
  for (llvm::Use& operand : instruction.operands()) {
    if (llvm::isa<llvm::Instruction, llvm::Argument, llvm::UndefValue>(operand))
      operand = RuntimeBuilder(&instruction).CreateFreeze(operand);
  }
}

void guard(llvm::Instruction& instruction, bool goes_round) {
  RuntimeBuilder builder(&instruction);
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    load->setAlignment(llvm::Align());
    stop_unless_readable(load->getPointerOperand(), builder.bytes_of(*load), *load);
  } else if (role_of(instruction) == Role::peeks) {
    stop_unless_readable(instruction.getOperand(0), instruction.getOperand(1), instruction);
  } else if (instruction.isIntDivRem()) {
    llvm::Value* divisor = instruction.getOperand(1);
    llvm::Value* is_positive =
        builder.CreateICmpSGT(divisor, llvm::Constant::getNullValue(divisor->getType()));
    stop_unless(divisor->getType()->isVectorTy() ? builder.getFalse() : is_positive, instruction);
  } else if (goes_round) {
    stop_unless_readable(builder.null(), builder.getInt64(0), instruction);  // which counts as a step
  } else if (llvm::isa<llvm::UnreachableInst>(instruction)) {
    builder.CreateRetVoid();
    instruction.eraseFromParent();
  }
}

}  // namespace

void stop_unless(llvm::Value* condition, llvm::Instruction& place) {
  llvm::BasicBlock* block = place.getParent();
  llvm::BasicBlock* rest = block->splitBasicBlock(&place);
  llvm::BasicBlock* stop = llvm::BasicBlock::Create(place.getContext(), "", block->getParent());
  llvm::ReturnInst::Create(place.getContext(), stop);
  block->getTerminator()->eraseFromParent();
  llvm::BranchInst::Create(rest, stop, condition, block);
}

void make_safe(llvm::Function& listing) {
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
  llvm::FindFunctionBackedges(listing, back_edges);
  llvm::SmallPtrSet<const llvm::Instruction*, 4> latches;
  for (const auto& [latch, header] : back_edges) latches.insert(latch->getTerminator());
  for (llvm::Instruction* instruction : instructions_of(listing)) {
    drop_assumptions(*instruction);
    guard(*instruction, latches.contains(instruction));
  }
}

}  // namespace zipflow::cc::rewrite
