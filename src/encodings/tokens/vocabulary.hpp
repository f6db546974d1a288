// Learns a set of tokens from text.
#pragma once

#include "encodings/tokens/tokenizer.hpp"

namespace zipflow::detail {

// Every byte of `text` is a token, so all of it can be cut. Shorter tokens come first.
std::vector<std::string> learn_tokens(std::span<const u8> text);

}  // namespace zipflow::detail
