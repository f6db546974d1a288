// A plan that a user asks for, such as "dict(values=tokens(bitpack), codes=rle(bitpack, bitpack))".
// Children go by position or by name. One that is left out, or is "auto", is the planner's to choose.
// A relation's first child is a column: @name or @"any name", or the :codes or :digits of one.
#pragma once

#include <cctype>
#include <functional>
#include <string_view>
#include <vector>

#include "planner/face.hpp"

namespace zipflow::detail {

struct Request {
  const Encoding* encoding = nullptr;  // null leaves the choice open
  std::vector<Request> children;       // by slot
  Reference reference;                 // if it stands for a column
  bool tentative = false;              // it gives way to a plan that is clearly better
  bool habit = false;                  // it gives way at once if it is a leaf that does not suit

  bool operator==(const Request&) const = default;
};

// With its children left open.
Request request_for(const Encoding& encoding);
Request request_for(Reference reference);
std::vector<Reference> references_in(const Request& request);

inline bool is_name_character(char character) {
  return std::isalnum(static_cast<u8>(character)) != 0 || character == '_';
}

// Throws if the name and the aspect fit no column.
using ColumnFinder = std::function<u32(const std::string& name, Aspect aspect)>;
// With no `find_column`, the plan may not refer to any.
Request parse_request(std::string_view text, Family family, const ColumnFinder& find_column = {});

}  // namespace zipflow::detail
