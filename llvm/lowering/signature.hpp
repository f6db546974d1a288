// The parameters of a codec's two functions, from their debug information:
//
//   void|size_t encode(const Value* values, size_t count, Code* codes..., Setting* setting...)
//   void decode(Value* values, size_t count, const Code* codes..., [size_t code_count,] Setting setting...)
//
// The decoder has `code_count` if the encoder returns it.
#pragma once

#include <llvm/IR/Module.h>

#include "problem.hpp"

namespace zipflow::cc {

// Where the decoder's and the encoder's parameters start.
enum { values_parameter, count_parameter, first_stream_parameter };

struct Stream {
  std::string name;
  unsigned bytes;
  bool is_signed;
  bool is_float;
};

struct Signature {
  llvm::Function* encoder;
  llvm::Function* decoder;
  unsigned value_bytes;
  std::vector<Stream> streams;
  bool counts_codes;
  unsigned setting_count;

  unsigned code_count_parameter() const { return first_stream_parameter + streams.size(); }
  unsigned first_setting_parameter() const { return code_count_parameter() + (counts_codes ? 1 : 0); }
  unsigned parameter_count() const { return first_setting_parameter() + setting_count; }
};

// Also tells LLVM what the library promises the decoder: buffers that are apart, and counts that are small.
llvm::Expected<Signature> read_signature(llvm::Module& module);

}  // namespace zipflow::cc
