// A host buffer that a decoder writes, and the proof that only copies to a GPU read what it wrote.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>

#include "rewrite/refusal.hpp"

namespace zipflow::cc::rewrite {

using Blocks = llvm::SmallPtrSet<const llvm::BasicBlock*, 32>;

struct Buffer {
  llvm::SmallSetVector<llvm::Instruction*, 2> allocations;
  // Those that a copy may follow.
  llvm::SmallSetVector<llvm::CallBase*, 2> decoders;
  // To a GPU, or back into the buffer.
  llvm::SmallSetVector<llvm::CallBase*, 2> copies;
  llvm::CallBase* upload = nullptr;  // the one that a remark names
  // Calls of memset and memcpy, and whatever gives the memory up.
  llvm::SmallSetVector<llvm::Instruction*, 2> writes;
  llvm::SmallSetVector<llvm::Instruction*, 2> frees;
  // All that writes it before a decoder does, if that only clears the newest block of one malloc or new.
  llvm::SmallVector<llvm::Instruction*> first_zeros;

  // The header of a loop that has a new buffer in each iteration, if any. No path below goes through it.
  llvm::BasicBlock* renewal = nullptr;
  Blocks after_decoder;
  Blocks before_copy;

  bool is_between(const llvm::Instruction& instruction) const {
    return after_decoder.contains(instruction.getParent()) && before_copy.contains(instruction.getParent());
  }
};

// For a call in a draft.
Refusal find_buffer(llvm::CallBase& decoder, const llvm::LoopInfo& loops, Buffer& buffer);

}  // namespace zipflow::cc::rewrite
