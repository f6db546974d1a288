// A copy of the decoder that is cut down to a part of its work. It has the decoder's parameters and three
// more, and returns 64 bits.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

#include "counted_loop.hpp"

namespace zipflow::cc {

class Slice {
 public:
  // After the decoder's own.
  enum Extra { outer_iteration, inner_iteration, state, extras };

  explicit Slice(const llvm::Function& decoder);

  // What stands here for the decoder's value.
  template <class T>
  T* operator[](const T* original) const {
    const auto found = copies_.find(original);
    return found == copies_.end() ? const_cast<T*>(original) : llvm::cast<T>(found->second);
  }
  static llvm::Argument* parameter_of(const llvm::Function& part, Extra extra) {
    return part.getArg(part.arg_size() - extras + extra);
  }
  llvm::Argument* parameter(Extra extra) const { return parameter_of(*function_, extra); }

  // Ahead of the block's last instruction.
  llvm::IRBuilder<> at_end_of(const llvm::BasicBlock* original) const;
  // The last of these to run is the result, which is otherwise 0.
  void set_result(llvm::IRBuilder<>& builder, llvm::Value* value) const;
  void erase(llvm::ArrayRef<llvm::Instruction*> originals) const;

  // Ends ahead of the loop, and writes where its scans start.
  void stop_before(const CountedLoop& counted, bool writes_state) const;
  // Starts the loop at that iteration, with what it carries from the state, and ends before the next.
  void enter(const CountedLoop& counted, Extra iteration) const;
  // Ends where it would leave the loop or, with no way there, at once. `is_sure` says that neither happens.
  void stop_at_exits(const CountedLoop& counted, bool is_sure) const;
  void stop_unless_entered(const CountedLoop& counted, bool is_sure) const;
  // What the scan's next value is in the state. Only after `enter`.
  llvm::Value* next_state(llvm::IRBuilder<>& builder, const CountedLoop& counted, unsigned slot) const;

  // Removes all that no longer matters.
  llvm::Function& finish(llvm::FunctionAnalysisManager& analyses);

 private:
  void redirect(const llvm::BasicBlock* from, const llvm::BasicBlock* to, llvm::BasicBlock* instead) const;
  llvm::Value* first_value(const CountedLoop& counted, const llvm::Instruction* phi) const;
  llvm::Value* state_slot(llvm::IRBuilder<>& builder, unsigned slot) const;

  llvm::Function* function_;
  llvm::ValueToValueMapTy copies_;
  llvm::AllocaInst* result_;
  llvm::BasicBlock* stop_;
  llvm::BasicBlock* never_;
};

}  // namespace zipflow::cc
