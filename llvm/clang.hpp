// The two things that zipflow-cc has Clang do. Clang prints its own messages.
#pragma once

#include <llvm/IR/Module.h>

namespace zipflow::cc {

struct SourceFile {
  llvm::StringRef path;
  std::vector<llvm::StringRef> flags;  // the user's
};

// With no passes run, and with the types and lines of the source.
llvm::Expected<std::unique_ptr<llvm::Module>> compile_to_ir(const SourceFile& file,
                                                            llvm::LLVMContext& context);

// Links the file with `glue`, which is C++. The output appears whole or not at all.
llvm::Error build_library(const SourceFile& file, llvm::StringRef glue, llvm::StringRef output);

}  // namespace zipflow::cc
