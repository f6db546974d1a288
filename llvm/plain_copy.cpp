#include "plain_copy.hpp"

#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "calls.hpp"

namespace zipflow::cc {
namespace {

constexpr const char* early_pipeline =
    "lower-expect,lower-constant-intrinsics,"
    "sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,simplifycfg,early-cse<memssa>,"
    "instcombine<no-verify-fixpoint>";
constexpr const char* late_pipeline = "adce,loop-mssa(licm),loop-simplify,lcssa";

// Ends mutual recursion. A call that is left makes its function serial.
constexpr int most_inlined_calls = 1000;
constexpr int deepest_index = 6;

// LLVM's own analysis loses a restrict pointer that nested loops advance, and so would reload a run's length
// after each write.
struct RestrictAliases : llvm::AnalysisInfoMixin<RestrictAliases> {
  class Result : public llvm::AAResultBase {
   public:
    Result() = default;

    static llvm::AliasResult alias(const llvm::MemoryLocation& first, const llvm::MemoryLocation& second,
                                   llvm::AAQueryInfo&, const llvm::Instruction*) {
      const llvm::Argument* one = parameter_of(first);
      const llvm::Argument* other = parameter_of(second);
      const bool apart = one && other && one != other && (one->hasNoAliasAttr() || other->hasNoAliasAttr());
      return apart ? llvm::AliasResult::NoAlias : llvm::AliasResult::MayAlias;
    }
  };

  static const llvm::Argument* parameter_of(const llvm::MemoryLocation& location) {
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(location.Ptr, objects, nullptr, /*MaxLookup=*/0);
    return objects.size() == 1 ? llvm::dyn_cast<llvm::Argument>(objects[0]) : nullptr;
  }

  static Result run(llvm::Function&, llvm::FunctionAnalysisManager&) { return {}; }

  static inline llvm::AnalysisKey Key;
};

bool can_inline(const llvm::CallBase& call) {
  llvm::Function* callee = helper_called_by(call);
  return callee && callee != call.getFunction() && llvm::isInlineViable(*callee).isSuccess();
}

void inline_helpers(llvm::Function& function) {
  llvm::SmallVector<llvm::CallBase*> calls = calls_in(function);
  for (int inlined = 0; !calls.empty() && inlined < most_inlined_calls;) {
    llvm::CallBase& call = *calls.pop_back_val();
    llvm::InlineFunctionInfo info;
    if (!can_inline(call) || !llvm::InlineFunction(call, info).isSuccess()) continue;
    calls.append(info.InlinedCallSites);
    ++inlined;
  }
}

// Arithmetic that cannot overflow as signed, and so gives the same in a wider type.
llvm::BinaryOperator* as_exact(llvm::Value* value) {
  if (auto* bits = llvm::dyn_cast<llvm::PossiblyDisjointInst>(value))
    return bits->isDisjoint() ? bits : nullptr;
  auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(value);
  return operation && llvm::isa<llvm::OverflowingBinaryOperator>(operation) && operation->hasNoSignedWrap()
             ? operation
             : nullptr;
}

llvm::Value* widened(llvm::Value* value, llvm::Type* type, llvm::IRBuilder<>& builder, int depth) {
  llvm::BinaryOperator* operation = as_exact(value);
  if (!operation || depth == 0) return builder.CreateSExt(value, type);
  llvm::Value* left = widened(operation->getOperand(0), type, builder, depth - 1);
  llvm::Value* right = widened(operation->getOperand(1), type, builder, depth - 1);
  const bool is_or = operation->getOpcode() == llvm::Instruction::Or;
  return builder.CreateBinOp(is_or ? llvm::Instruction::Add : operation->getOpcode(), left, right);
}

// Scalar evolution forgets that an index such as `8 * i + j` cannot overflow an int. In 64 bits it need not
// know.
void widen_indices(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const bool keeps_sign = llvm::isa<llvm::SExtInst>(instruction) ||
                            (llvm::isa<llvm::ZExtInst>(instruction) && instruction.hasNonNeg());
    if (!keeps_sign || !instruction.getType()->isIntegerTy(64) || !as_exact(instruction.getOperand(0)))
      continue;
    if (!llvm::all_of(instruction.users(), llvm::IsaPred<llvm::GetElementPtrInst>)) continue;
    llvm::IRBuilder<> builder(&instruction);
    instruction.replaceAllUsesWith(
        widened(instruction.getOperand(0), instruction.getType(), builder, deepest_index));
  }
}

}  // namespace

PlainCopy::PlainCopy(const llvm::Module& original) : module_(llvm::CloneModule(original)) {
  // No aliasing rule that rests on types: codecs often break those.
  function_analyses_.registerPass([] {
    llvm::AAManager aliases;
    aliases.registerFunctionAnalysis<llvm::BasicAA>();
    aliases.registerFunctionAnalysis<RestrictAliases>();
    return aliases;
  });
  function_analyses_.registerPass([] { return RestrictAliases(); });
  builder_.registerModuleAnalyses(module_analyses_);
  builder_.registerCGSCCAnalyses(call_graph_analyses_);
  builder_.registerFunctionAnalyses(function_analyses_);
  builder_.registerLoopAnalyses(loop_analyses_);
  builder_.crossRegisterProxies(loop_analyses_, function_analyses_, call_graph_analyses_, module_analyses_);
  llvm::cantFail(builder_.parsePassPipeline(early_passes_, early_pipeline));
  llvm::cantFail(builder_.parsePassPipeline(late_passes_, late_pipeline));
}

llvm::Function& PlainCopy::simplified(llvm::StringRef symbol) {
  llvm::Function& function = *module_->getFunction(symbol);
  function.removeFnAttr(llvm::Attribute::OptimizeNone);
  function.addFnAttr("no-builtins");  // or a call of printf would be reported as one of puts
  inline_helpers(function);
  early_passes_.run(function, function_analyses_);
  widen_indices(function);
  function_analyses_.invalidate(function, llvm::PreservedAnalyses::none());
  late_passes_.run(function, function_analyses_);
  return function;
}

}  // namespace zipflow::cc
