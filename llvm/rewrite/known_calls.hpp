// What the functions of the C, C++ and CUDA libraries do, as far as rewriting a loop depends on it.
#pragma once

#include <llvm/IR/InstrTypes.h>

namespace zipflow::cc::rewrite {

enum class Role {
  unknown,
  does_nothing,
  allocates,
  allocates_through_pointer,  // its first argument
  allocates_on_gpu,           // likewise
  frees,
  pins,        // or otherwise takes memory that it neither reads nor keeps
  copies,      // cudaMemcpy, in any spelling
  resets,      // a GPU, whose memory is then gone
  computes,    // from numbers alone, and is safe with any
  peeks,       // at the bytes that its first two arguments give, is safe with any, and may write to a third
  tells_time,  // and writes only that, where its arguments point
  keeps_settings,  // neither forks nor chooses a GPU or its flags
  is_quiet         // writes no memory that the program can name, and keeps no pointer
};

// Of a timespec or a timeval.
constexpr unsigned time_bytes = 16;

Role role_of(const llvm::Value& value);

// Whether it is malloc, or a `new` that C++ lets a compiler leave out.
bool may_become_calloc(const llvm::CallBase& allocation);

// The places of the arguments of a call that `copies`. It may have no stream.
enum CopyArgument : unsigned { copy_target, copy_source, copy_bytes, copy_kind, copy_stream };
// Then a null stream, or none, is that of the calling thread.
bool copies_per_thread(const llvm::CallBase& call);

}  // namespace zipflow::cc::rewrite
