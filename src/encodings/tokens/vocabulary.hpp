// Learning a set of tokens from text, and cutting text into them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/array.hpp"

namespace zipflow::detail {

inline constexpr u32 longest_token = 16;

// Every byte of `text` is a token, so all of it can be cut.
std::vector<std::string> learn_tokens(std::span<const u8> text);

// Cuts text greedily, longest token first. A trie in a hash table: slots are found from the text alone, so
// the loads along a path do not wait for each other.
class Tokenizer {
 public:
  explicit Tokenizer(const std::vector<std::string>& tokens);

  // Appends a code for each token.
  void cut(std::span<const u8> text, Array<u32>& codes) const;

 private:
  struct Node {
    u32 edge = 0;    // the parent's slot and the byte that leads here; 0 if the slot is vacant
    u16 code = 0;    // of the longest token on the path to here
    u16 length = 0;  // of that token
  };

  std::vector<Node> nodes_;
  u32 shift_;
};

}  // namespace zipflow::detail
