// Which loops of a buffer are listed ahead, and the proof that the library hears of any write to their
// inputs.
#pragma once

#include "rewrite/listing.hpp"

namespace zipflow::cc::rewrite {

struct ListedLoop {
  const llvm::Loop* inner;
  const llvm::Loop* outer;
  Listing listing;
  // After this, if it ever runs, the CPU decodes the rest.
  const llvm::Instruction* interruption = nullptr;
};

struct Plan {
  Buffer buffer;
  std::vector<ListedLoop> loops;
};

// Whether it may write memory at an address that the code does not show.
bool writes_anywhere(const llvm::Instruction& instruction);

// Whether CUDA may as well start in the loop as at the copy.
bool may_start_cuda(const Buffer& buffer);

// Adds the loop of one of the plan's decoders, unless it is there.
Refusal add_loop_of(const llvm::CallBase& decoder, const llvm::LoopInfo& loops,
                    const llvm::DominatorTree& dominators, Plan& plan);

}  // namespace zipflow::cc::rewrite
