// A function that runs ahead of a loop, from the start of an iteration, and lists the chunks to come.
//
// The library checks each real call against the list, so the list may be wrong. The function has no effect
// on the program, and is safe on any values.
#pragma once

#include <llvm/IR/Dominators.h>

#include "rewrite/buffer.hpp"

namespace zipflow::cc::rewrite {

struct Listing {
  llvm::Function* function = nullptr;
  std::vector<llvm::Value*> arguments;  // after the `zipflow_loop`
};

// It starts at the header of `inner`, and ends where `outer` does. They may be one loop.
Refusal make_listing(const Buffer& buffer, const llvm::Loop& inner, const llvm::Loop& outer,
                     const llvm::DominatorTree& dominators, Listing& listing);

}  // namespace zipflow::cc::rewrite
