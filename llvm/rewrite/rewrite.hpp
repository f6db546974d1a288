// Rewrites the loops that decode chunks into a host buffer which only goes to a GPU. docs/recompiling.md says
// what the program then does.
#pragma once

namespace llvm {
class Module;
}

namespace zipflow::cc {

// Takes IR as Clang emits it. Each call of a decoder gets a remark, and a function changes only if one of its
// loops does. Returns whether any did.
bool rewrite_loops(llvm::Module& module, const char* pass_name);

}  // namespace zipflow::cc
