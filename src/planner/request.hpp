// A plan that a user asks for, such as "dict(values=tokens(bitpack), codes=rle(bitpack, bitpack))".
// Children go by position or by name. One that is left out, or is "auto", is the planner's to choose.
#pragma once

#include <string_view>
#include <vector>

#include "encodings/encoding.hpp"

namespace zipflow::detail {

struct Request {
  const Encoding* encoding = nullptr;  // null leaves the choice open
  std::vector<Request> children;       // by slot
};

Request parse_request(std::string_view text, Family family);

}  // namespace zipflow::detail
