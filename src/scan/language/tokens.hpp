// Cuts a clause into words, numbers, strings and signs, and names places in it for messages.
#pragma once

#include <vector>

#include "base/error.hpp"
#include "base/numbers.hpp"

namespace zipflow::detail::scans {

// It points into the query's text.
struct Position {
  const char* clause = "";
  std::string_view text;
  std::size_t offset = 0;

  // "where, position 7, at 'x > 1'".
  std::string operator()() const;
};

template <class... Values>
[[noreturn]] void fail_at(const Position& position, ErrorCode code, fmt::format_string<Values...> format,
                          Values&&... values) {
  fail(code, "{}: {}", position(), fmt::vformat(format, fmt::make_format_args(values...)));
}

// For a query that is wrong.
template <class... Values>
[[noreturn]] void refuse(const Position& position, fmt::format_string<Values...> format, Values&&... values) {
  fail_at(position, ErrorCode::invalid_argument, format, std::forward<Values>(values)...);
}

inline constexpr std::string_view blanks = " \t\n\r\f\v";

struct Token {
  enum class Kind { word, quoted_name, number, string, key_set, sign, end };

  Kind kind = Kind::end;
  std::string text;  // with no quotes
  std::size_t begin = 0;
  std::size_t end = 0;
};

// The token at or after the position.
Token next_token(const Position& position);

std::string lower_case(std::string_view text);

}  // namespace zipflow::detail::scans
