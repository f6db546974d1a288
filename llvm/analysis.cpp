#include "analysis.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FormatVariadic.h>

#include "library_calls.hpp"
#include "loops.hpp"
#include "plain_copy.hpp"

namespace zipflow::cc {
namespace {

llvm::SmallString<128> path_of(const llvm::DIFile& file) {
  llvm::SmallString<128> path = file.getFilename();
  llvm::sys::fs::make_absolute(file.getDirectory(), path);
  return path;
}

// The inline and static functions of headers count only as parts of their callers.
bool is_users_own(const llvm::Function& function) {
  if (function.isDeclaration() || !function.hasName()) return false;
  if (!function.isDiscardableIfUnused()) return true;
  const llvm::DISubprogram* source = function.getSubprogram();
  if (!source) return function.hasLocalLinkage();
  return llvm::sys::fs::equivalent(path_of(*source->getFile()), path_of(*source->getUnit()->getFile()));
}

// Arithmetic, a hint, or a copy or fill, which the loops' analysis treats as an access.
bool is_understood(const llvm::CallBase& call) {
  const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&call);
  return intrinsic && (intrinsic->isAssumeLikeIntrinsic() || llvm::isa<llvm::MemIntrinsic>(intrinsic) ||
                       intrinsic->getIntrinsicID() == llvm::Intrinsic::prefetch ||
                       (intrinsic->doesNotAccessMemory() && !intrinsic->mayHaveSideEffects()));
}

Finding describe_call(const llvm::CallBase& call, unsigned line) {
  const llvm::Function* callee = call.getCalledFunction();
  if (!callee) return {causes::call, line, "a call through a pointer, or assembly, cannot run on a GPU"};
  const std::string name = llvm::demangle(callee->getName());
  if (const char* codec = codec_called_by(call)) {
    return {causes::library_call, line, llvm::formatv("'{0}' decodes {1} on the CPU", name, codec)};
  }
  const char* why = callee->isDeclaration() ? "it may allocate, do I/O or touch any memory"
                                            : "it is recursive, or cannot be inlined";
  return {causes::call, line, llvm::formatv("the call of '{0}' cannot run on a GPU: {1}", name, why)};
}

// What makes a function serial wherever it is, in a loop or not.
std::vector<Finding> find_obstacles(const llvm::Function& function, const Facts& facts) {
  std::vector<Finding> findings;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    const unsigned line = line_of(instruction, facts);
    const auto* array = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (instruction.isVolatile() || instruction.isAtomic() || llvm::isa<llvm::VAArgInst>(instruction)) {
      findings.push_back({causes::ordered_access, line, "a volatile or atomic access must keep its order"});
    } else if (array && !array->isStaticAlloca()) {
      findings.push_back(
          {causes::allocation, line, "an array of variable length cannot be allocated on a GPU"});
    } else if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
               call && !is_understood(*call)) {
      findings.push_back(describe_call(*call, line));
    }
  }
  return findings;
}

bool has_tangled_loops(const llvm::Function& function, const Facts& facts) {
  llvm::ReversePostOrderTraversal<const llvm::Function*> order(&function);
  return llvm::containsIrreducibleCFG<const llvm::BasicBlock*>(order, facts.loops) ||
         llvm::any_of(facts.loops.getLoopsInPreorder(),
                      [](const llvm::Loop* loop) { return !loop->isLoopSimplifyForm(); });
}

std::vector<Finding> examine(const llvm::Function& function, const Facts& facts) {
  std::vector<Finding> findings = find_obstacles(function, facts);
  if (has_tangled_loops(function, facts)) {
    findings.push_back({causes::control_flow, line_of(function.front().back(), facts),
                        "a jump into a loop, or a computed one, hides the order of iterations"});
  }
  if (findings.empty()) findings = find_dependences(facts);
  if (findings.empty()) {
    const unsigned line = facts.loops.empty() ? line_of(function.front().front(), facts)
                                              : line_of(*facts.loops.getLoopsInPreorder().front(), facts);
    findings.push_back({causes::independent, line, "nothing is carried from one output to the next"});
  }
  return findings;
}

bool is_worth_listing(const llvm::Function& function, const Facts& facts) {
  const auto decodes = [](const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    return call && codec_called_by(*call);
  };
  return !facts.loops.empty() || has_tangled_loops(function, facts) ||
         llvm::any_of(llvm::instructions(function), decodes);
}

Report make_report(const llvm::Function& function, const std::vector<Finding>& findings) {
  Report report{.symbol = function.getName().str(), .name = function.getName().str()};
  if (const llvm::DISubprogram* source = function.getSubprogram()) {
    if (!source->getName().empty()) report.name = source->getName();
    report.file = source->getFilename();
    report.line = source->getLine();
  }
  for (const Finding& finding : findings) {
    if (!llvm::is_contained(report.findings, finding)) report.findings.push_back(finding);
  }
  llvm::stable_sort(report.findings, [](const Finding& one, const Finding& other) {
    return one.cause.pattern > other.cause.pattern;
  });
  return report;
}

}  // namespace

Report analyse(const llvm::Function& simplified, const Facts& facts) {
  return make_report(simplified, examine(simplified, facts));
}

std::vector<Report> analyse(const llvm::Module& module) {
  PlainCopy copy(module);
  std::vector<Report> reports;
  for (const llvm::Function& original : module) {
    if (!is_users_own(original)) continue;
    llvm::Function& function = copy.simplified(original.getName());
    const Facts facts = facts_of(function, copy.analyses());
    if (is_worth_listing(function, facts)) reports.push_back(analyse(function, facts));
  }
  return reports;
}

}  // namespace zipflow::cc
