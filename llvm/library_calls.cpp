#include "library_calls.hpp"

#include <llvm/IR/Function.h>

namespace zipflow::cc {
namespace {

constexpr LibraryDecoder library_decoders[] = {
    {"LZ4_decompress_safe", "ippii", "lz4", ZIPFLOW_CODEC_LZ4_BLOCK, 0, 2, 1, 3},
    {"ZSTD_decompress", "lplpl", "zstd", ZIPFLOW_CODEC_ZSTD, 2, 3, 0, 1},
    {"snappy_uncompress", "iplpp", "snappy", ZIPFLOW_CODEC_SNAPPY_RAW, 0, 1, 2, 3},
    {"uncompress", "ipppl", "zlib", ZIPFLOW_CODEC_ZLIB, 2, 3, 0, 1},
};

char letter_of(const llvm::Type* type) {
  if (type->isPointerTy()) return 'p';
  return type->isIntegerTy(32) ? 'i' : type->isIntegerTy(64) ? 'l' : type->isVoidTy() ? 'v' : '?';
}

}  // namespace

bool calls(const llvm::CallBase& call, llvm::StringRef symbol, llvm::StringRef signature) {
  const llvm::Function* callee = call.getCalledFunction();
  return callee && callee->isDeclaration() && callee->getName() == symbol &&
         llvm::equal(llvm::map_range(call.getFunctionType()->subtypes(), letter_of), signature);
}

const LibraryDecoder* decoder_called_by(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&value);
  for (const LibraryDecoder& decoder : library_decoders) {
    if (call && calls(*call, decoder.symbol, decoder.signature)) return &decoder;
  }
  return nullptr;
}

const char* codec_called_by(const llvm::CallBase& call) {
  const LibraryDecoder* decoder = decoder_called_by(call);
  return decoder ? decoder->codec : nullptr;
}

}  // namespace zipflow::cc
