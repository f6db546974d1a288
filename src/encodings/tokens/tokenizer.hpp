// Cuts text into tokens greedily, longest first.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/array.hpp"

namespace zipflow::detail {

class Tokenizer {
 public:
  // Each byte of any text to be cut must be a token by itself.
  explicit Tokenizer(const std::vector<std::string>& tokens);

  // Appends a code for each token.
  void cut(std::span<const u8> text, Array<u32>& codes) const;

 private:
  std::vector<u64> nodes_;
  u64 root_ = 0;
};

}  // namespace zipflow::detail
