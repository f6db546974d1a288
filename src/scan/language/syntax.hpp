// The clauses of a query as trees, before names and types are known.
#pragma once

#include <optional>

#include "scan/language/tokens.hpp"

namespace zipflow::detail::scans {

inline constexpr u32 max_expression_depth = 100;

struct Syntax {
  enum class Kind {
    column,
    number,
    string,
    truth,  // `text` is "true" or "false"
    null,
    star,
    key_set,
    interval,    // `text` is the unit, and the operand the count
    cast,        // `text` is the type
    function,    // `text` is its name in lower case
    negation,    // of a number
    arithmetic,  // these two have their sign as `text`
    comparison,
    all,  // AND and OR, of any number of operands
    any,
    inverse,
    is_null,
    between,
    in,       // the value, and then the items or one set of keys
    like,     // the text, the pattern and maybe the escape
    choice,   // conditions and results in turn, and then the result for all else
    matching  // the same after a value, with values in place of conditions
  };

  Kind kind = Kind::null;
  std::string text;
  Position position;
  std::vector<Syntax> operands;
  u32 depth = 1;
  std::optional<u32> column;  // of one that `*` stands for, whose name need not be unique
};

struct Item {
  Syntax expression;
  std::string name;  // empty if it was given none
  std::string_view text;
};

// Expressions between commas, which may have names. There are none if the text is blank.
std::vector<Item> parse_clause(const char* clause, std::string_view text, bool takes_names);

}  // namespace zipflow::detail::scans
