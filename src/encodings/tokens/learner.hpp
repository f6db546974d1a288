// Learns the tokens that make a text, its vocabulary and the time to decode them cheapest together.
#pragma once

#include "encodings/cost.hpp"
#include "encodings/tokens/corpus.hpp"

namespace zipflow::detail {

// Tokens that open a row are numbered apart from the others, and so are those that end one.
inline constexpr u32 section_count = 4;
inline u32 section_of(Text token) { return (opens_row(token) ? 2 : 0) + (ends_row(token) ? 1 : 0); }

// `reuse` is how many such texts the tokens are expected to serve.
TokenList learn_tokens(const Corpus& corpus, Prices prices, double reuse);

}  // namespace zipflow::detail
