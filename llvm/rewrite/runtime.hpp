// Writes calls of the library's `zipflow_loop_` functions.
#pragma once

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "library_calls.hpp"

namespace zipflow::cc::rewrite {

class RuntimeBuilder : public llvm::IRBuilder<> {
 public:
  // It writes before that instruction, or after the phis of that block.
  explicit RuntimeBuilder(llvm::Instruction* place) : IRBuilder(place) {}
  explicit RuntimeBuilder(llvm::BasicBlock* block) : IRBuilder(&*block->getFirstInsertionPt()) {}

  // The arguments have the types that zipflow.h gives.
  llvm::CallInst* call(llvm::StringRef name, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments) {
    const auto types = llvm::map_to_vector(arguments, [](llvm::Value* value) { return value->getType(); });
    llvm::CallInst* call =
        CreateCall(GetInsertBlock()->getModule()->getOrInsertFunction(
                       ("zipflow_loop_" + name).str(), llvm::FunctionType::get(result, types, false)),
                   arguments);
    call->setDoesNotThrow();
    return call;
  }

  llvm::Value* null() { return llvm::ConstantPointerNull::get(getPtrTy()); }

  llvm::Value* variable(llvm::Type* type) {
    llvm::BasicBlock& entry = GetInsertBlock()->getParent()->front();
    return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
  }

  // Of a load or a store.
  llvm::Value* bytes_of(llvm::Instruction& access) {
    return CreateTypeSize(getInt64Ty(),
                          access.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&access)));
  }

  // Of a decoder's call, in 64 bits.
  llvm::Value* input_bytes(llvm::CallBase& call) {
    return CreateSExt(call.getArgOperand(decoder_called_by(call)->input_bytes), getInt64Ty());
  }
  llvm::Value* capacity(llvm::CallBase& call) {
    const LibraryDecoder& decoder = *decoder_called_by(call);
    llvm::Value* given = call.getArgOperand(decoder.capacity);
    return decoder.takes_capacity_by_pointer() ? CreateLoad(getInt64Ty(), given)
                                               : CreateSExt(given, getInt64Ty());
  }
};

}  // namespace zipflow::cc::rewrite
