#include "rewrite/zeros.hpp"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "rewrite/runtime.hpp"

namespace zipflow::cc::rewrite {
namespace {

// An empty block that runs next, and only then, if the call returns.
llvm::BasicBlock* block_after(llvm::CallBase& call) {
  llvm::BasicBlock* block = call.getParent();
  auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&call);
  llvm::BasicBlock* rest = invoke ? invoke->getNormalDest() : block->splitBasicBlock(call.getNextNode());
  llvm::BasicBlock* after = llvm::BasicBlock::Create(call.getContext(), "", call.getFunction(), rest);
  llvm::BranchInst::Create(rest, after);
  block->getTerminator()->replaceSuccessorWith(rest, after);
  rest->replacePhiUsesWith(block, after);
  return after;
}

}  // namespace

void take_zeros_from_calloc(const Buffer& buffer) {
  if (buffer.first_zeros.empty()) return;
  for (llvm::Instruction* zeros : buffer.first_zeros) zeros->eraseFromParent();
  auto& allocation = *llvm::cast<llvm::CallBase>(buffer.allocations.front());
  llvm::Module& module = *allocation.getModule();
  llvm::Value* bytes = allocation.getArgOperand(0);

  RuntimeBuilder builder(&allocation);
  llvm::Type* pointer = builder.getPtrTy();
  llvm::Value* zeroed =
      builder.CreateCall(module.getOrInsertFunction("calloc", pointer, bytes->getType(), bytes->getType()),
                         {bytes, builder.getInt64(1)});
  llvm::Value* from_calloc = builder.variable(pointer);
  builder.CreateStore(zeroed, from_calloc);
  RuntimeBuilder(llvm::cast<llvm::Instruction>(from_calloc)->getNextNode())
      .CreateStore(builder.null(), from_calloc);

  // If that fails, the program's own call decides what happens.
  llvm::BasicBlock* head = allocation.getParent();
  llvm::BasicBlock* own = head->splitBasicBlock(&allocation);
  llvm::BasicBlock* clearing = block_after(allocation);
  llvm::BasicBlock* both = clearing->splitBasicBlock(clearing->begin());
  head->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(head);
  builder.CreateCondBr(builder.CreateIsNull(zeroed), own, both);
  builder.SetInsertPoint(both->getTerminator());
  llvm::PHINode* either = builder.CreatePHI(pointer, 2);
  allocation.replaceAllUsesWith(either);
  either->addIncoming(zeroed, head);
  either->addIncoming(&allocation, clearing);
  builder.SetInsertPoint(clearing->getTerminator());
  builder.CreateMemSet(&allocation, builder.getInt8(0),
                       builder.CreateSelect(builder.CreateIsNull(&allocation), builder.getInt64(0), bytes),
                       {});

  for (llvm::Instruction* freeing : buffer.frees) {
    builder.SetInsertPoint(freeing);
    llvm::Value* block = freeing->getOperand(0);
    llvm::Instruction* ours = nullptr;
    llvm::Instruction* theirs = nullptr;
    llvm::SplitBlockAndInsertIfThenElse(builder.CreateICmpEQ(block, builder.CreateLoad(pointer, from_calloc)),
                                        freeing, &ours, &theirs);
    freeing->moveBefore(theirs);
    builder.SetInsertPoint(ours);
    builder.CreateStore(builder.null(), from_calloc);
    builder.CreateCall(module.getOrInsertFunction("free", builder.getVoidTy(), pointer), block);
  }
}

}  // namespace zipflow::cc::rewrite
