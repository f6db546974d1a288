#include "printer.hpp"

#include <llvm/ADT/PostOrderIterator.h>

#include "expressions.hpp"

namespace zipflow::cc {
namespace {

class FunctionPrinter {
 public:
  FunctionPrinter(const llvm::Function& part, Memory& memory) : expressions_(memory), memory_(memory) {
    for (const llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&part))
      labels_.insert({block, labels_.size()});
  }

  // Returns the instruction that it stopped at, if `memory` has a refusal.
  const llvm::Instruction* run() {
    for (const auto& [block, label] : labels_) {
      if (label != 0) body_ += llvm::formatv("  block{0}:\n", label);
      for (const llvm::Instruction& instruction : *block) {
        print(instruction);
        if (!memory_.refusal.empty()) return &instruction;
      }
    }
    return nullptr;
  }

  std::string text() const { return memory_.declarations() + expressions_.declarations() + body_; }

 private:
  void print(const llvm::Instruction& instruction) {
    if (!instruction.isTerminator()) {
      const std::string statement = expressions_.statement(instruction);
      if (!statement.empty()) line(statement + ";");
    } else if (const auto* result = llvm::dyn_cast<llvm::ReturnInst>(&instruction)) {
      line("return " + expressions_.value(result->getReturnValue()) + ";");
    } else if (const auto* choice = llvm::dyn_cast<llvm::SwitchInst>(&instruction)) {
      for (const auto& one : choice->cases()) {
        line(llvm::formatv("if ({0} == {1}) {2}", expressions_.value(choice->getCondition()),
                           expressions_.value(one.getCaseValue()), jump(*choice, *one.getCaseSuccessor())));
      }
      line(jump(*choice, *choice->getDefaultDest()));
    } else if (const auto* branch = llvm::dyn_cast<llvm::BranchInst>(&instruction)) {
      if (branch->isConditional())
        line("if (" + expressions_.value(branch->getCondition()) + ") " +
             jump(*branch, *branch->getSuccessor(0)));
      line(jump(*branch, *branch->getSuccessor(branch->getNumSuccessors() - 1)));
    } else if (llvm::isa<llvm::UnreachableInst>(instruction)) {
      line("return chunk.failed = true;");
    } else {
      memory_.refuse("an exception or a computed jump");
    }
  }

  // Every cycle has a jump that goes back.
  std::string jump(const llvm::Instruction& from, const llvm::BasicBlock& to) {
    std::string text;
    for (const llvm::PHINode& phi : to.phis())
      text += llvm::formatv("next_{0} = {1}; ", expressions_.value(&phi),
                            expressions_.value(phi.getIncomingValueForBlock(from.getParent())));
    if (labels_[&to] <= labels_[from.getParent()]) text += "if (fuel.runs_out(chunk.failed)) return 0; ";
    return "{ " + text + "goto block" + std::to_string(labels_[&to]) + "; }";
  }

  void line(const std::string& text) { body_ += "    " + text + "\n"; }

  Expressions expressions_;
  Memory& memory_;
  llvm::MapVector<const llvm::BasicBlock*, unsigned> labels_;
  std::string body_;
};

}  // namespace

llvm::Expected<std::string> Printer::function(llvm::StringRef name, llvm::Function& part) {
  Memory memory(signature_, tables_);
  FunctionPrinter printer(part, memory);
  if (const llvm::Instruction* refused = printer.run()) {
    return problem("{0}:{1}: {2} cannot run on a GPU", signature_.decoder->getSubprogram()->getFilename(),
                   line_of(*refused, facts_of(part, analyses_)), memory.refusal);
  }
  return "  template <class Chunk>\n  ZF_INLINE static u64 " + name.str() +
         "(Chunk& chunk, u32 k, u32 j, u64* state) {\n    [[maybe_unused]] Fuel fuel;\n" + printer.text() +
         "  }\n";
}

std::string Printer::tables() const {
  std::string text;
  for (size_t number = 0; number < tables_.size(); ++number) text += define_table(*tables_[number], number);
  return text;
}

}  // namespace zipflow::cc
