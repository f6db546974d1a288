// The pass that `clang -fpass-plugin` runs before any other. It adds metadata and remarks, and rewrites the
// loops that decode chunks for a GPU.
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>

#include "analysis.hpp"
#include "library_calls.hpp"
#include "rewrite/rewrite.hpp"

namespace zipflow::cc {
namespace {

constexpr const char* pass_name = "zipflow";

llvm::MDNode* tag(llvm::LLVMContext& context, llvm::StringRef text) {
  return llvm::MDNode::get(context, llvm::MDString::get(context, text));
}

void explain(const llvm::Function& function, const Report& report) {
  llvm::LLVMContext& context = function.getContext();
  llvm::DISubprogram* source = function.getSubprogram();
  for (const Finding& finding : report.findings) {
    const llvm::DebugLoc place = source ? llvm::DILocation::get(context, finding.line, 1, source) : nullptr;
    llvm::OptimizationRemarkAnalysis remark(pass_name, finding.cause.name, place, &function.front());
    remark << "'" << report.name << "' is " << name_of(report.pattern()) << ": " << finding.message;
    context.diagnose(remark);
  }
}

void tag_library_calls(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (const char* codec = call ? codec_called_by(*call) : nullptr) {
      instruction.setMetadata("zipflow.codec", tag(function.getContext(), codec));
    }
  }
}

struct PatternPass : llvm::PassInfoMixin<PatternPass> {
  static llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager&) {
    for (const Report& report : analyse(module)) {
      llvm::Function& function = *module.getFunction(report.symbol);
      function.setMetadata("zipflow.pattern", tag(module.getContext(), name_of(report.pattern())));
      explain(function, report);
    }
    const bool has_changed = rewrite_loops(module, pass_name);
    for (llvm::Function& function : module) tag_library_calls(function);
    return has_changed ? llvm::PreservedAnalyses::none() : llvm::PreservedAnalyses::all();
  }

  static bool isRequired() { return true; }  // at -O0 too
};

void register_pass(llvm::PassBuilder& builder) {
  builder.registerPipelineStartEPCallback(
      [](llvm::ModulePassManager& passes, llvm::OptimizationLevel) { passes.addPass(PatternPass()); });
}

}  // namespace
}  // namespace zipflow::cc

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, zipflow::cc::pass_name, LLVM_VERSION_STRING, zipflow::cc::register_pass};
}
