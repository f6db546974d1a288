#include "rewrite/listing.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include "rewrite/draft.hpp"
#include "rewrite/known_calls.hpp"
#include "rewrite/runtime.hpp"
#include "rewrite/safety.hpp"

namespace zipflow::cc::rewrite {
namespace {

using llvm::BasicBlock;
using llvm::cast;
using llvm::dyn_cast;
using llvm::Instruction;
using llvm::isa;
using llvm::Value;

// What the loop takes from outside, and what is alive at the start of an iteration.
std::vector<Value*> values_at_start(const llvm::Loop& inner, const llvm::Loop& outer,
                                    const llvm::DominatorTree& dominators) {
  llvm::SetVector<Value*> values;
  const Instruction* start = inner.getHeader()->getFirstNonPHI();
  for (BasicBlock* block : outer.blocks()) {
    for (Instruction& instruction : *block) {
      if (!instruction.use_empty() && dominators.dominates(&instruction, start)) values.insert(&instruction);
      for (Value* operand : instruction.operands()) {
        if (isa<Instruction, llvm::Argument>(operand) && outer.isLoopInvariant(operand))
          values.insert(operand);
      }
    }
  }
  return {values.begin(), values.end()};
}

void jump(Instruction& terminator, BasicBlock* target) {
  BasicBlock* block = terminator.getParent();
  bool is_kept = false;
  for (BasicBlock* successor : llvm::successors(block)) {
    if (successor != target || std::exchange(is_kept, true)) successor->removePredecessor(block, true);
  }
  terminator.eraseFromParent();
  llvm::BranchInst::Create(target, block);
}

class Lister {
 public:
  Lister(const Buffer& buffer, const llvm::Loop& inner, const llvm::Loop& outer,
         llvm::ArrayRef<Value*> values)
      : buffer_(buffer),
        inner_(inner),
        outer_(outer),
        values_(values),
        function_(declare(*outer.getHeader()->getParent(), values)),
        entry_(BasicBlock::Create(function_.getContext(), "", &function_)),
        done_(BasicBlock::Create(function_.getContext(), "", &function_)) {}

  llvm::Function& function() { return function_; }

  Refusal build() {
    clone_loop();
    enter_at_inner_header();
    for (Instruction* instruction : instructions_of(function_)) {
      if (auto* invoke = dyn_cast<llvm::InvokeInst>(instruction)) llvm::changeToCall(invoke);
    }
    llvm::removeUnreachableBlocks(function_);
    for (Instruction* instruction : instructions_of(function_)) replace_call(*instruction);
    run_passes(function_, "early-cse");
    make_stores_private();
    run_passes(function_, "mem2reg");
    if (Refusal refusal = decide_without_unknowns()) return refusal;
    function_.setMustProgress();
    run_passes(function_, "adce,loop(loop-deletion),adce");
    function_.removeFnAttr(llvm::Attribute::MustProgress);
    llvm::stripDebugInfo(function_);
    make_safe(function_);
    return {};
  }

 private:
  static llvm::Function& declare(llvm::Function& owner, llvm::ArrayRef<Value*> values) {
    llvm::LLVMContext& context = owner.getContext();
    llvm::SmallVector<llvm::Type*> types{llvm::PointerType::get(context, 0)};
    for (const Value* value : values) types.push_back(value->getType());
    auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(context), types, false);
    auto* function =
        llvm::Function::Create(type, llvm::Function::InternalLinkage, "zipflow.list", owner.getParent());
    for (const char* name : {"target-cpu", "target-features"}) {
      if (owner.hasFnAttribute(name)) function->addFnAttr(owner.getFnAttribute(name));
    }
    function->addFnAttr(llvm::Attribute::NoInline);
    function->addFnAttr(llvm::Attribute::NullPointerIsValid);
    function->setDoesNotThrow();
    return *function;
  }

  // An exit after which nothing is copied is for an error. The list passes it by, and so needs no checksum.
  void clone_loop() {
    llvm::ReturnInst::Create(function_.getContext(), done_);
    for (auto [value, argument] : llvm::zip(values_, llvm::drop_begin(function_.args())))
      clones_[value] = &argument;
    llvm::SmallVector<BasicBlock*> blocks;
    for (BasicBlock* block : outer_.blocks()) {
      blocks.push_back(llvm::CloneBasicBlock(block, clones_, "", &function_));
      clones_[block] = blocks.back();
      for (BasicBlock* next : llvm::successors(block)) {
        if (!outer_.contains(next)) clones_[next] = done_;
      }
    }
    for (BasicBlock* block : blocks) {
      for (Instruction& instruction : *block) instruction.dropDbgRecords();
    }
    for (llvm::PHINode& phi : clone_of(outer_.getHeader())->phis())
      phi.removeIncomingValueIf([&](unsigned k) { return !outer_.contains(phi.getIncomingBlock(k)); }, false);
    llvm::remapInstructionsInBlocks(blocks, clones_);
    llvm::BranchInst::Create(clone_of(inner_.getHeader()), entry_);

    for (llvm::CallBase* decoder : buffer_.decoders) {
      if (outer_.contains(decoder)) decoders_.insert(clones_[decoder]);
    }
    for (BasicBlock* block : outer_.blocks()) {
      auto* branch = dyn_cast<llvm::BranchInst>(block->getTerminator());
      for (unsigned side = 0; branch && branch->isConditional() && side < 2; ++side) {
        if (!buffer_.before_copy.contains(branch->getSuccessor(side)))
          cast<llvm::BranchInst>(clones_[branch])
              ->setCondition(llvm::ConstantInt::getBool(branch->getContext(), side));
      }
    }
  }

  BasicBlock* clone_of(const BasicBlock* block) { return cast<BasicBlock>(clones_[block]); }

  // A value of the outer loop is an argument until that goes round.
  void enter_at_inner_header() {
    for (auto [value, argument] : llvm::zip(values_, llvm::drop_begin(function_.args()))) {
      auto* phi = dyn_cast<llvm::PHINode>(clones_[value]);
      if (phi && phi->getParent() == clone_of(inner_.getHeader())) phi->addIncoming(&argument, entry_);
    }
    for (auto [value, argument] : llvm::zip(values_, llvm::drop_begin(function_.args()))) {
      auto* own = dyn_cast<Instruction>(clones_[value]);
      if (!own || own->getParent() == clone_of(inner_.getHeader())) continue;
      llvm::SSAUpdater updater;
      updater.Initialize(own->getType(), "");
      updater.AddAvailableValue(entry_, &argument);
      updater.AddAvailableValue(own->getParent(), own);
      for (llvm::Use* use : llvm::to_vector(llvm::make_pointer_range(own->uses()))) {
        auto* user = cast<Instruction>(use->getUser());
        if (isa<llvm::PHINode>(user) || user->getParent() != own->getParent()) updater.RewriteUse(*use);
      }
    }
  }

  // Nothing with an effect is left but stores, which go next.
  void replace_call(Instruction& instruction) {
    const bool is_plain = !instruction.isAtomic() && !instruction.isVolatile();
    if (decoder_called_by(instruction) && decoders_.contains(&instruction))
      return list_chunk(cast<llvm::CallBase>(instruction));
    if (role_of(instruction) == Role::peeks || role_of(instruction) == Role::computes)
      return keep_call(cast<llvm::CallBase>(instruction));
    if (isa<llvm::PHINode>(instruction) || instruction.isTerminator() || instruction.isIntDivRem() ||
        (isa<llvm::LoadInst, llvm::StoreInst>(instruction) && is_plain) ||
        (!instruction.getType()->isVoidTy() && llvm::isSafeToSpeculativelyExecute(&instruction))) {
      instruction.dropPoisonGeneratingAnnotations();
      instruction.dropUBImplyingAttrsAndMetadata();
      return;
    }
    if (!instruction.use_empty()) {
      RuntimeBuilder builder(&instruction);
      auto* unknown = builder.CreateLoad(instruction.getType(), builder.null(), /*isVolatile=*/true);
      unknowns_.insert({unknown, describe(instruction)});
      instruction.replaceAllUsesWith(unknown);
    }
    instruction.eraseFromParent();
  }

  void list_chunk(llvm::CallBase& call) {
    const LibraryDecoder& decoder = *decoder_called_by(call);
    RuntimeBuilder builder(&call);
    Value* size =
        builder.call("list", builder.getInt64Ty(),
                     {function_.getArg(0), builder.getInt32(decoder.id), call.getArgOperand(decoder.input),
                      builder.input_bytes(call), builder.capacity(call)});
    lists_.insert(cast<Instruction>(size));
    if (decoder.takes_capacity_by_pointer()) {
      builder.CreateStore(size, call.getArgOperand(decoder.capacity));
      call.replaceAllUsesWith(builder.getInt32(0));
    } else {
      call.replaceAllUsesWith(builder.CreateTrunc(size, call.getType()));
    }
    stop_unless(builder.CreateIsNotNeg(size), call);
    call.eraseFromParent();
  }

  void keep_call(llvm::CallBase& call) {
    call.setAttributes({});
    call.setDoesNotThrow();
    call.addFnAttr(llvm::Attribute::WillReturn);
    if (call.arg_size() < 3) return call.setOnlyReadsMemory();
    RuntimeBuilder builder(call.getNextNode());
    Value* own = builder.variable(builder.getInt64Ty());
    builder.CreateStore(builder.CreateLoad(builder.getInt64Ty(), own), call.getArgOperand(2));
    call.setArgOperand(2, own);
  }

  // A place that the loop both writes and reads, such as a reader's position, becomes a variable.
  void make_stores_private() {
    using Place = std::tuple<Value*, std::int64_t, llvm::Type*>;
    const auto place_of = [&](Instruction& access) {
      std::int64_t offset = 0;
      Value* base = llvm::GetPointerBaseWithConstantOffset(llvm::getLoadStorePointerOperand(&access), offset,
                                                           function_.getDataLayout());
      return Place{base, offset, llvm::getLoadStoreType(&access)};
    };
    const llvm::SmallVector<Instruction*> instructions = instructions_of(function_);
    llvm::DenseMap<Place, Value*> variables;
    RuntimeBuilder builder(entry_->getTerminator());
    for (Instruction* store : llvm::make_filter_range(instructions, llvm::IsaPred<llvm::StoreInst>)) {
      const auto [base, offset, type] = place_of(*store);
      Value*& variable = variables[{base, offset, type}];
      if (variable || isa<Instruction>(base)) continue;
      variable = builder.variable(type);
      builder.CreateStore(builder.CreateLoad(type, builder.CreatePtrAdd(base, builder.getInt64(offset))),
                          variable);
    }
    for (Instruction* access : instructions) {
      if (!isa<llvm::LoadInst, llvm::StoreInst>(access)) continue;
      if (Value* variable = variables.lookup(place_of(*access))) {
        access->setOperand(access->getNumOperands() - 1, variable);
      } else if (isa<llvm::StoreInst>(access)) {
        access->eraseFromParent();
      }
    }
  }

  // A branch on what the list cannot know goes on towards the next chunk.
  Refusal decide_without_unknowns() {
    const auto sources = unknowns_;
    llvm::SmallVector<Instruction*> branches;
    for (std::size_t k = 0; k < unknowns_.size(); ++k) {
      const auto [value, cause] = unknowns_.begin()[k];
      if (lists_.contains(value)) return "a chunk's place or size depends on " + cause;
      if (value->isTerminator()) branches.push_back(value);
      for (llvm::User* user : value->users()) unknowns_.insert({cast<Instruction>(user), cause});
    }
    for (Instruction* branch : branches) {
      const auto next = llvm::to_vector(llvm::successors(branch));
      jump(*branch, *llvm::max_element(next, [&](BasicBlock* one, BasicBlock* other) {
        return promise_of(one) < promise_of(other);
      }));
    }
    for (const auto& [value, cause] : sources) {
      value->replaceAllUsesWith(llvm::Constant::getNullValue(value->getType()));
      value->eraseFromParent();
    }
    return {};
  }

  int promise_of(BasicBlock* block) {
    const llvm::SmallPtrSet<BasicBlock*, 1> header{clone_of(inner_.getHeader())};
    const bool lists = !header.contains(block) && llvm::any_of(lists_, [&](Instruction* list) {
      return llvm::isPotentiallyReachable(block, list->getParent(), &header);
    });
    return lists ? 2 : block->getTerminator()->getNumSuccessors() != 0 ? 1 : 0;
  }

  const Buffer& buffer_;
  const llvm::Loop& inner_;
  const llvm::Loop& outer_;
  llvm::ArrayRef<Value*> values_;
  llvm::Function& function_;
  BasicBlock* entry_;
  BasicBlock* done_;
  llvm::ValueToValueMapTy clones_;
  llvm::SmallPtrSet<Value*, 2> decoders_;
  llvm::SmallPtrSet<Instruction*, 2> lists_;
  // Volatile loads stand in for what the list leaves out, since no pass merges or drops those.
  llvm::MapVector<Instruction*, std::string> unknowns_;
};

}  // namespace

Refusal make_listing(const Buffer& buffer, const llvm::Loop& inner, const llvm::Loop& outer,
                     const llvm::DominatorTree& dominators, Listing& listing) {
  listing.arguments = values_at_start(inner, outer, dominators);
  Lister lister(buffer, inner, outer, listing.arguments);
  Refusal refusal = lister.build();
  if (refusal) {
    lister.function().eraseFromParent();
  } else {
    listing.function = &lister.function();
  }
  return refusal;
}

}  // namespace zipflow::cc::rewrite
