// From a codec's IR to the C++ that, linked with the codec itself, is its plug-in.
#pragma once

#include <optional>

#include "extraction.hpp"

namespace zipflow::cc {

struct Lowered {
  Report report;
  Form form;
  std::string why_not_better;
  uint64_t fingerprint;
  std::string source;
};

// The name must be an identifier. With no fingerprint, it gets that of its decoder.
llvm::Expected<Lowered> lower(llvm::Module& module, llvm::StringRef name,
                              std::optional<uint64_t> fingerprint);

}  // namespace zipflow::cc
