// The values and instructions of one function, as source. Each result is a variable that holds its bits.
#pragma once

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

#include "facts.hpp"
#include "memory.hpp"

namespace zipflow::cc {

class Expressions {
 public:
  explicit Expressions(Memory& memory) : memory_(memory) {}

  std::string value(const llvm::Value* operand);
  // Empty for a hint. A phi takes its value from a variable whose name is its own after "next_".
  std::string statement(const llvm::Instruction& instruction);
  std::string declarations() const { return declarations_; }

 private:
  unsigned width(const llvm::Type* type);
  std::string bits(const llvm::Value* typed);
  std::string call(const llvm::Twine& name, llvm::ArrayRef<const llvm::Value*> operands);
  std::string parameter(const llvm::Argument& argument);
  std::string address(const llvm::GEPOperator& offset);
  std::string access(const llvm::Instruction& instruction);
  std::string intrinsic(const llvm::IntrinsicInst& instruction);
  std::string operation(const llvm::Operator& operation);

  Memory& memory_;
  llvm::DenseMap<const llvm::Value*, unsigned> numbers_;
  std::string declarations_;
  const llvm::DataLayout* layout_ = nullptr;
};

}  // namespace zipflow::cc
