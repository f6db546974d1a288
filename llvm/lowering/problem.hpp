// The errors of zipflow-cc: a line of text each.
#pragma once

#include <llvm/Support/Error.h>
#include <llvm/Support/FormatVariadic.h>

namespace zipflow::cc {

template <typename... Values>
llvm::Error problem(const char* format, const Values&... values) {
  return llvm::createStringError(llvm::formatv(format, values...).str());
}

}  // namespace zipflow::cc
