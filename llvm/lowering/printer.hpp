// Prints the parts of a decoder as `simt` source, an instruction to a line. source/operations.cuh and
// source/buffers.cuh define what it calls. No name or text of the user's gets into it.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/PassManager.h>

#include "signature.hpp"

namespace zipflow::cc {

class Printer {
 public:
  Printer(const Signature& signature, llvm::FunctionAnalysisManager& analyses)
      : signature_(signature), analyses_(analyses) {}

  // As a member of a struct. Fails with the first thing that cannot run on a GPU, and its line.
  llvm::Expected<std::string> function(llvm::StringRef name, llvm::Function& part);
  // The constant tables that those have used.
  std::string tables() const;

 private:
  const Signature& signature_;
  llvm::FunctionAnalysisManager& analyses_;
  llvm::SetVector<const llvm::GlobalVariable*> tables_;
};

}  // namespace zipflow::cc
