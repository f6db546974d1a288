#include "rewrite/draft.hpp"

#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Scalar/LoopRotation.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "library_calls.hpp"
#include "rewrite/known_calls.hpp"

namespace zipflow::cc::rewrite {
namespace {

constexpr const char* promoting_pipeline =
    "lower-expect,sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,sroa";
// Threading takes a helper's `return -1` straight to its caller's path for errors.
constexpr const char* settling_pipeline =
    "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,jump-threading,adce,simplifycfg,"
    "instcombine<no-verify-fixpoint>,loop(rotate-fills,loop-idiom,loop-deletion),"
    "instcombine<no-verify-fixpoint>,simplifycfg,loop-simplify";

// LLVM makes a memset of a loop such as std::fill's only if its test is at the end. Others keep their shape.
struct RotateFills : llvm::PassInfoMixin<RotateFills> {
  static llvm::PreservedAnalyses run(llvm::Loop& loop, llvm::LoopAnalysisManager& analyses,
                                     llvm::LoopStandardAnalysisResults& results, llvm::LPMUpdater& updater) {
    const auto is_more = [](const llvm::Instruction& one) {
      return llvm::isa<llvm::LoadInst, llvm::CallBase>(one);
    };
    const bool only_fills = llvm::none_of(
        loop.blocks(), [&](const llvm::BasicBlock* block) { return llvm::any_of(*block, is_more); });
    return only_fills ? llvm::LoopRotatePass().run(loop, analyses, results, updater)
                      : llvm::PreservedAnalyses::all();
  }
};

// Enough for the members of a container. Larger helpers are inlined only if they decode or copy.
constexpr std::size_t most_helper_instructions = 5000;
constexpr std::size_t most_helper_stack_bytes = 16384;
constexpr std::size_t most_added_instructions = 200'000;

llvm::Function& clone_of(llvm::Function& original) {
  llvm::ValueToValueMapTy values;
  return *llvm::CloneFunction(&original, values);
}

bool can_hold(const llvm::Function& caller, llvm::Function& helper) {
  const auto features = [](const llvm::Function& function) {
    return function.getFnAttribute("target-features");
  };
  const bool is_alike =
      llvm::AttributeFuncs::areInlineCompatible(caller, helper) && features(caller) == features(helper);
  return (is_alike || helper.hasFnAttribute(llvm::Attribute::AlwaysInline)) &&
         llvm::isInlineViable(helper).isSuccess();
}

bool never_throws(const llvm::CallBase& call) {
  const Role may_throw[] = {Role::unknown, Role::allocates, Role::is_quiet};
  return decoder_called_by(call) || !llvm::is_contained(may_throw, role_of(call));
}

// At -O0 the members of std::string have no bodies. Its first two words are fixed by libstdc++'s ABI.
void open_string(llvm::CallBase& call) {
  const auto is = [&](const char* member, llvm::StringRef signature) {
    const std::string name = std::string("St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE") + member;
    return calls(call, "_ZNK" + name, signature) || calls(call, "_ZN" + name, signature);
  };
  const bool is_size = is("4sizeEv", "lp") || is("6lengthEv", "lp");
  const bool is_item = is("ixEm", "ppl");
  if (!is_size && !is_item && !is("4dataEv", "pp") && !is("5c_strEv", "pp")) return;
  llvm::IRBuilder<> builder(&call);
  llvm::Value* word = builder.CreateConstGEP1_32(builder.getPtrTy(), call.getArgOperand(0), is_size ? 1 : 0);
  llvm::Value* result = builder.CreateLoad(call.getType(), word);
  call.replaceAllUsesWith(is_item ? builder.CreatePtrAdd(result, call.getArgOperand(1)) : result);
  auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&call);
  (invoke ? llvm::changeToCall(invoke) : &call)->eraseFromParent();
}

// With _FORTIFY_SOURCE, memset and its like are calls that take the buffer's size too. The check stays.
void open_fortified(llvm::CallBase& call) {
  const bool fills = calls(call, "__memset_chk", "ppill");
  const bool copies = calls(call, "__memcpy_chk", "pppll") || calls(call, "__memmove_chk", "pppll");
  if (!llvm::isa<llvm::CallInst>(call) || !(fills || copies)) return;
  llvm::Value* target = call.getArgOperand(0);
  llvm::Value* source = call.getArgOperand(1);
  llvm::Value* bytes = call.getArgOperand(2);
  llvm::IRBuilder<> builder(&call);
  llvm::Value* overflows = builder.CreateICmpUGT(bytes, call.getArgOperand(3));
  llvm::IRBuilder<>(llvm::SplitBlockAndInsertIfThen(overflows, &call, /*Unreachable=*/true))
      .CreateCall(call.getModule()->getOrInsertFunction("__chk_fail", builder.getVoidTy()))
      ->setDoesNotThrow();
  builder.SetInsertPoint(&call);
  if (fills) builder.CreateMemSet(target, builder.CreateTrunc(source, builder.getInt8Ty()), bytes, {});
  if (copies) builder.CreateMemMove(target, {}, source, {}, bytes);
  call.replaceAllUsesWith(target);
  call.eraseFromParent();
}

// The call gets a variable of its own, so that the user's, and any struct around it, can go into registers.
// A host allocation that fails then gives null, which is among what it may do.
void isolate_result(llvm::CallBase& call, bool keeps_value) {
  llvm::Value* variable = call.getArgOperand(0);
  if (!llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(variable))) return;
  llvm::IRBuilder<> builder(&call.getFunction()->front().front());
  llvm::PointerType* pointer = builder.getPtrTy();
  llvm::Value* own = builder.CreateAlloca(pointer);
  builder.SetInsertPoint(&call);
  llvm::Value* null = llvm::ConstantPointerNull::get(pointer);
  builder.CreateStore(keeps_value ? builder.CreateAlignedLoad(pointer, variable, llvm::Align()) : null, own);
  call.setArgOperand(0, own);
  builder.SetInsertPoint(call.getNextNode());
  builder.CreateAlignedStore(builder.CreateLoad(pointer, own), variable, llvm::Align());
}

}  // namespace

void run_passes(llvm::Function& function, llvm::StringRef pipeline) {
  llvm::PassBuilder builder;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  // No aliasing rule that rests on types, since at -O0 the user has not asked for them.
  functions.registerPass([] {
    llvm::AAManager aliases;
    aliases.registerFunctionAnalysis<llvm::BasicAA>();
    return aliases;
  });
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);
  builder.registerPipelineParsingCallback([](llvm::StringRef name, llvm::LoopPassManager& passes,
                                             llvm::ArrayRef<llvm::PassBuilder::PipelineElement>) {
    if (name == "rotate-fills") passes.addPass(RotateFills());
    return name == "rotate-fills";
  });
  llvm::FunctionPassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(function, functions);
}

Extent Extents::of(const llvm::Function& function) {
  // One that calls itself finds this.
  const auto [found, is_new] = known_.try_emplace(&function, Extent{most_added_instructions});
  if (!is_new) return found->second;
  Extent extent;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    Extent own{1, 0, decoder_called_by(instruction) != nullptr, role_of(instruction) == Role::copies};
    if (const llvm::Function* helper = helper_called_by(instruction)) own = of(*helper);
    if (const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction))
      own.stack_bytes =
          variable->getAllocationSize(function.getDataLayout()).value_or(llvm::TypeSize::getZero());
    extent = {std::min(extent.instructions + own.instructions, most_added_instructions),
              std::max(extent.stack_bytes, own.stack_bytes), extent.decodes || own.decodes,
              extent.copies || own.copies};
  }
  return known_[&function] = extent;
}

Draft::Draft(llvm::Function& original, Extents& extents)
    : original_(original), function_(clone_of(original)) {
  function_.removeFnAttr(llvm::Attribute::OptimizeNone);
  inline_helpers(extents);
  for (llvm::CallBase* call : calls_in(function_)) open_string(*call);
  for (llvm::CallBase* call : calls_in(function_)) open_fortified(*call);
  for (llvm::CallBase* call : calls_in(function_)) {
    auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(call);
    if (!never_throws(*call)) continue;
    if (invoke) call = llvm::changeToCall(invoke);
    call->setDoesNotThrow();
    if (role_of(*call) == Role::does_nothing) call->eraseFromParent();
  }
  run_passes(function_, promoting_pipeline);
  for (llvm::CallBase* call : calls_in(function_)) {
    const Role role = role_of(*call);
    if (llvm::isa<llvm::CallInst>(call) &&
        (role == Role::allocates_through_pointer || role == Role::allocates_on_gpu))
      isolate_result(*call, role == Role::allocates_on_gpu);
  }
  run_passes(function_, settling_pipeline);
  for (llvm::CallBase* call : calls_in(function_)) {
    if (decoder_called_by(*call) || role_of(*call) == Role::copies)
      call->getParent()->splitBasicBlock(call->getNextNode());
  }
}

void Draft::inline_helpers(Extents& extents) {
  llvm::SmallVector<llvm::CallBase*> calls = calls_in(function_);
  for (std::size_t added = 0; !calls.empty() && added < most_added_instructions;) {
    llvm::CallBase& call = *calls.pop_back_val();
    llvm::Function* helper = helper_called_by(call);
    if (!helper || helper == &original_ || !can_hold(function_, *helper)) continue;
    const Extent extent = extents.of(*helper);
    const bool is_small =
        extent.instructions <= most_helper_instructions && extent.stack_bytes <= most_helper_stack_bytes;
    const bool is_recursive = extent.instructions == most_added_instructions && inlined_.contains(helper);
    if (is_recursive || !(is_small || extent.decodes || extent.copies)) continue;
    llvm::InlineFunctionInfo info;
    if (!llvm::InlineFunction(call, info, /*MergeAttributes=*/true).isSuccess()) continue;
    inlined_.insert(helper);
    calls.append(info.InlinedCallSites);
    added += helper->getInstructionCount();
  }
}

void Draft::replace_original() {
  if (original_.hasOptNone()) function_.addFnAttr(llvm::Attribute::OptimizeNone);
  original_.dropAllReferences();
  original_.splice(original_.end(), &function_);
  for (auto [draft, kept] : llvm::zip(function_.args(), original_.args())) draft.replaceAllUsesWith(&kept);
  original_.copyAttributesFrom(&function_);
  original_.copyMetadata(&function_, 0);
}

}  // namespace zipflow::cc::rewrite
