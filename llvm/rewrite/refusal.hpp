// Why a loop stays as it is, in words for a remark.
#pragma once

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstrTypes.h>

#include <optional>
#include <string>

namespace zipflow::cc::rewrite {

// Empty if there is none.
using Refusal = std::optional<std::string>;

// " on line N", in the user's file and not in a header that it inlines. Empty with no debug information.
inline std::string on_line(const llvm::Instruction& instruction) {
  const llvm::DILocation* place = instruction.getDebugLoc();
  if (!place) return "";
  const llvm::StringRef file = place->getInlinedAtScope()->getFilename();
  while (place->getInlinedAt() && place->getFilename() != file) place = place->getInlinedAt();
  return place->getLine() == 0 ? "" : " on line " + std::to_string(place->getLine());
}

inline std::string quoted_name(const llvm::Function& function) {
  const std::string symbol = function.getName().str();
  llvm::ItaniumPartialDemangler demangler;
  char* const name =
      demangler.partialDemangle(symbol.c_str()) ? nullptr : demangler.getFunctionName(nullptr, nullptr);
  const std::unique_ptr<char, void (*)(void*)> owner(name, std::free);
  return "'" + (name ? name : symbol) + "'";
}

inline std::string describe(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  const llvm::Function* callee = call ? call->getCalledFunction() : nullptr;
  if (callee && !callee->isIntrinsic()) return "the call of " + quoted_name(*callee) + on_line(instruction);
  if (instruction.isAtomic() || instruction.isVolatile())
    return "an atomic or volatile access" + on_line(instruction);
  return (call && !callee ? "an indirect call" : "the code") + on_line(instruction);
}

}  // namespace zipflow::cc::rewrite
