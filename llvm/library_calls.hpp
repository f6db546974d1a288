// Calls of the decoders in well-known libraries.
#pragma once

#include <llvm/IR/InstrTypes.h>

#include "zipflow/zipflow.h"

namespace zipflow::cc {

struct LibraryDecoder {
  llvm::StringRef symbol;
  llvm::StringRef signature;
  const char* codec;
  zipflow_codec id;
  // The places of its arguments.
  unsigned input, input_bytes, output, capacity;

  // Then it returns a status, and leaves the size where the capacity was.
  bool takes_capacity_by_pointer() const { return signature[1 + capacity] == 'p'; }
};

// Whether it calls that function of a library. A function that has a body here, or another signature, only
// shares the name. A signature is the result and then the parameters: `p` for a pointer, `i` and `l` for 32
// and 64 bits, and `v` for nothing.
bool calls(const llvm::CallBase& call, llvm::StringRef symbol, llvm::StringRef signature);

// Both are null for any other call.
const LibraryDecoder* decoder_called_by(const llvm::Value& value);
// "lz4", "zstd", "snappy" or "zlib".
const char* codec_called_by(const llvm::CallBase& call);

}  // namespace zipflow::cc
