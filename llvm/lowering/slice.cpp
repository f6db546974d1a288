#include "slice.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "spelling.hpp"

namespace zipflow::cc {
namespace {

constexpr const char* cleaning_pipeline =
    "sroa,adce,early-cse,instcombine<no-verify-fixpoint>,loop(loop-deletion),adce,simplifycfg,"
    "early-cse,instcombine<no-verify-fixpoint>,adce,simplifycfg";

void run_passes(const char* pipeline, llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  llvm::FunctionPassManager passes;
  llvm::cantFail(llvm::PassBuilder().parsePassPipeline(passes, pipeline));
  passes.run(function, analyses);
}

llvm::Value* as_bits(llvm::IRBuilder<>& builder, llvm::Value* value) {
  const llvm::DataLayout& layout = builder.GetInsertBlock()->getDataLayout();
  llvm::Type* bits = builder.getIntNTy(layout.getTypeSizeInBits(value->getType()));
  return builder.CreateZExt(builder.CreateBitOrPointerCast(value, bits), builder.getInt64Ty());
}

// A sum or an xor may be carried in fewer bits than its type has, and a scan gets only those right.
llvm::Value* with_high_bits(llvm::IRBuilder<>& builder, llvm::Value* value, const Carried& scan) {
  const llvm::DataLayout& layout = scan.previous->getDataLayout();
  const unsigned width = value->getType()->getIntegerBitWidth();
  const unsigned active = llvm::computeKnownBits(scan.next, layout).countMaxActiveBits();
  if (active < width) return builder.CreateAnd(value, llvm::APInt::getLowBitsSet(width, active));
  const unsigned copies = width - llvm::ComputeMaxSignificantBits(scan.next, layout);
  return builder.CreateAShr(builder.CreateShl(value, copies), copies);
}

}  // namespace

Slice::Slice(const llvm::Function& decoder) {
  llvm::IRBuilder<> builder(decoder.getContext());
  llvm::SmallVector<llvm::Type*> types(decoder.getFunctionType()->params());
  types.append({builder.getInt32Ty(), builder.getInt32Ty(), builder.getPtrTy()});
  function_ = llvm::Function::Create(llvm::FunctionType::get(builder.getInt64Ty(), types, false),
                                     llvm::Function::ExternalLinkage, "",
                                     const_cast<llvm::Module*>(decoder.getParent()));
  for (const llvm::Argument& own : decoder.args()) copies_[&own] = function_->getArg(own.getArgNo());
  llvm::SmallVector<llvm::ReturnInst*> returns;
  llvm::CloneFunctionInto(function_, &decoder, copies_, llvm::CloneFunctionChangeType::LocalChangesOnly,
                          returns);
  function_->setMustProgress();
  parameter(state)->addAttr(llvm::Attribute::NoAlias);

  builder.SetInsertPoint(&function_->front().front());
  result_ = builder.CreateAlloca(builder.getInt64Ty());
  builder.CreateStore(builder.getInt64(0), result_);
  stop_ = llvm::BasicBlock::Create(builder.getContext(), "", function_);
  never_ = llvm::BasicBlock::Create(builder.getContext(), "", function_);
  builder.SetInsertPoint(stop_);
  builder.CreateRet(builder.CreateLoad(builder.getInt64Ty(), result_));
  llvm::IRBuilder<>(never_).CreateUnreachable();
  for (llvm::ReturnInst* old : returns) {
    llvm::IRBuilder<>(old).CreateBr(stop_);
    old->eraseFromParent();
  }
}

llvm::IRBuilder<> Slice::at_end_of(const llvm::BasicBlock* original) const {
  return llvm::IRBuilder<>((*this)[original]->getTerminator());
}

void Slice::set_result(llvm::IRBuilder<>& builder, llvm::Value* value) const {
  builder.CreateStore(as_bits(builder, value), result_);
}

void Slice::erase(llvm::ArrayRef<llvm::Instruction*> originals) const {
  for (const llvm::Instruction* original : originals) (*this)[original]->eraseFromParent();
}

void Slice::redirect(const llvm::BasicBlock* from, const llvm::BasicBlock* to,
                     llvm::BasicBlock* instead) const {
  llvm::Instruction* jump = (*this)[from]->getTerminator();
  for (unsigned index = 0; index < jump->getNumSuccessors(); ++index) {
    if (jump->getSuccessor(index) != (*this)[to]) continue;
    (*this)[to]->removePredecessor((*this)[from], /*KeepOneInputPHIs=*/true);
    jump->setSuccessor(index, instead);
  }
}

llvm::Value* Slice::first_value(const CountedLoop& counted, const llvm::Instruction* phi) const {
  return (*this)[llvm::cast<llvm::PHINode>(phi)->getIncomingValueForBlock(counted.loop->getLoopPreheader())];
}

llvm::Value* Slice::state_slot(llvm::IRBuilder<>& builder, unsigned slot) const {
  return builder.CreateConstGEP1_32(builder.getInt64Ty(), parameter(state), slot);
}

// A pointer's state is how far it has come, in 32 bits, so that it stays a pointer into its buffer.
void Slice::stop_before(const CountedLoop& counted, bool writes_state) const {
  llvm::IRBuilder<> builder = at_end_of(counted.loop->getLoopPreheader());
  for (unsigned slot = 0; writes_state && slot < counted.scans.size(); ++slot) {
    llvm::Value* first = first_value(counted, counted.scans[slot].previous);
    builder.CreateStore(first->getType()->isPointerTy() ? builder.getInt64(0) : as_bits(builder, first),
                        state_slot(builder, slot));
  }
  redirect(counted.loop->getLoopPreheader(), counted.loop->getHeader(), stop_);
}

llvm::Value* Slice::next_state(llvm::IRBuilder<>& builder, const CountedLoop& counted, unsigned slot) const {
  const Carried& scan = counted.scans[slot];
  llvm::Value* next = as_bits(builder, (*this)[scan.next]);
  if (!scan.next->getType()->isPointerTy()) return next;
  return builder.CreateSub(next, as_bits(builder, first_value(counted, scan.previous)));
}

void Slice::enter(const CountedLoop& counted, Extra iteration) const {
  llvm::IRBuilder<> builder = at_end_of(counted.loop->getLoopPreheader());
  const auto replace = [&](const llvm::Instruction* phi, llvm::Value* value) {
    llvm::Instruction* copy = (*this)[phi];
    copy->replaceAllUsesWith(value);
    copy->eraseFromParent();
  };
  for (const auto& [phi, step] : counted.steps) {
    llvm::Value* first = first_value(counted, phi);
    llvm::Value* moved =
        builder.CreateMul((*this)[step], builder.CreateZExtOrTrunc(parameter(iteration), step->getType()));
    replace(phi, first->getType()->isPointerTy() ? builder.CreatePtrAdd(first, moved)
                                                 : builder.CreateAdd(first, moved));
  }
  for (unsigned slot = 0; slot < counted.scans.size(); ++slot) {
    const Carried& scan = counted.scans[slot];
    llvm::Value* value = builder.CreateLoad(builder.getInt64Ty(), state_slot(builder, slot));
    if (scan.next->getType()->isPointerTy()) {
      replace(scan.previous, builder.CreatePtrAdd(first_value(counted, scan.previous),
                                                  builder.CreateTrunc(value, builder.getInt32Ty())));
      continue;
    }
    value = builder.CreateTrunc(value, scan.next->getType());
    if (scan.scan->combine == Operator::sum || scan.scan->combine == Operator::exclusive_or)
      value = builder.CreateSelect(builder.CreateIsNull(parameter(iteration)), value,
                                   with_high_bits(builder, value, scan));
    replace(scan.previous, value);
  }
  redirect(counted.loop->getLoopLatch(), counted.loop->getHeader(), stop_);
}

void Slice::stop_at_exits(const CountedLoop& counted, bool is_sure) const {
  llvm::SmallVector<llvm::Loop::Edge> exits;
  counted.loop->getExitEdges(exits);
  for (const auto& [from, to] : exits) redirect(from, to, is_sure ? never_ : stop_);
}

void Slice::stop_unless_entered(const CountedLoop& counted, bool is_sure) const {
  const llvm::BasicBlock* preheader = counted.loop->getLoopPreheader();
  const llvm::Loop* outer = counted.loop->getParentLoop();
  const auto ahead = blocks_between(outer ? outer->getHeader() : &preheader->getParent()->front(), preheader);
  for (const llvm::BasicBlock* from : ahead) {
    for (const llvm::BasicBlock* to : llvm::successors(from)) {
      if (from != preheader && !ahead.contains(to)) redirect(from, to, is_sure ? never_ : stop_);
    }
  }
}

// A part may see values that the whole never would, such as a partial sum, so nothing may count on their
// range.
llvm::Function& Slice::finish(llvm::FunctionAnalysisManager& analyses) {
  for (llvm::Instruction& instruction : llvm::instructions(*function_))
    instruction.dropPoisonGeneratingAnnotations();
  // A way that is never taken leaves an assumption, which would keep its operands alive.
  run_passes("simplifycfg", *function_, analyses);
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(*function_))) {
    if (llvm::isa<llvm::AssumeInst>(instruction)) instruction.eraseFromParent();
  }
  analyses.invalidate(*function_, llvm::PreservedAnalyses::none());
  run_passes(cleaning_pipeline, *function_, analyses);
  spell_out(*function_);
  analyses.invalidate(*function_, llvm::PreservedAnalyses::none());
  return *function_;
}

}  // namespace zipflow::cc
