// Learns the tokens that make a text, its vocabulary and the time to decode them cheapest together.
#pragma once

#include "encodings/cost.hpp"
#include "encodings/tokens/corpus.hpp"

namespace zipflow::detail {

// Picoseconds that an H100 takes to look a code up and place its token, and to write a byte.
inline constexpr double token_time = 3;
inline constexpr double token_byte_time = 0.3;

// Tokens that open a row are numbered apart from the others, and so are those that end one.
inline constexpr u32 section_count = 4;
inline u32 section_of(Text token) { return (opens_row(token) ? 2 : 0) + (ends_row(token) ? 1 : 0); }

// `reuse` is how many such texts the tokens are expected to serve.
TokenList learn_tokens(const Corpus& corpus, Prices prices, double reuse);

}  // namespace zipflow::detail
