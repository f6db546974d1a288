// Cuts text into the tokens that cost the fewest bits in all. Text is a sequence of symbols: the bytes, one
// more that ends a row, and each of those again as the first of a row.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "base/array.hpp"

namespace zipflow::detail {

using Symbol = char16_t;
using Text = std::basic_string_view<Symbol>;

inline constexpr Symbol row_end = 256;
inline constexpr Symbol row_opening = 257;  // added to a row's first symbol
inline constexpr u32 symbol_count = 2 * row_opening;
inline constexpr u32 most_tokens = 32768;
inline constexpr u32 most_token_symbols = 255;

inline bool opens_row(Text token) { return token.front() >= row_opening; }
inline bool ends_row(Text token) { return token.back() % row_opening == row_end; }
inline u32 byte_count(Text token) { return token.size() - (ends_row(token) ? 1 : 0); }

// Distinct tokens, each with the price of a use. The first are the symbols by themselves, in order, so any
// text can be cut.
class TokenList {
 public:
  void add(Text first, Text second, float bits) {
    symbols_.append(first);
    symbols_.append(second);
    offsets_.push_back(symbols_.size());
    bits_.push_back(bits);
  }

  u32 size() const { return bits_.size(); }
  Text text(u32 token) const { return {&symbols_[offsets_[token]], offsets_[token + 1] - offsets_[token]}; }
  float bits(u32 token) const { return bits_[token]; }

 private:
  Array<Symbol> symbols_;
  Array<u32> offsets_{1, 0};
  Array<float> bits_;
};

class Tokenizer {
 public:
  explicit Tokenizer(const TokenList& tokens);

  // Appends the number of each token.
  void cut(Text text, Array<u32>& tokens) const;
  // The price of a token's text in shorter tokens, if each token cost its `bits`.
  float bits_in_parts(Text token, std::span<const float> bits) const;
  u64 memory_bytes() const;

 private:
  // The longest few tokens that end where a given one does, itself first.
  static constexpr u32 choices = 4;
  using Edges = std::array<u32, choices>;

  static constexpr u32 stretches = 4;
  using Bounds = std::array<std::size_t, stretches + 1>;

  void match(const Symbol* text, const Bounds& bounds, u16* longest) const;
  void find_paths(const u16* longest, const Bounds& bounds, u16* taken) const;

  std::vector<u64> nodes_;
  std::vector<Edges> edges_;
  std::vector<std::array<u16, choices>> suffixes_;
};

}  // namespace zipflow::detail
