// Printing a result as JSON.
#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <string>

namespace zipflow::cli {

using Json = nlohmann::ordered_json;

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

// The output is ASCII, so names from a file are safe on a terminal too. Invalid UTF-8 becomes U+FFFD.
inline void print_json(const Json& value) {
  fmt::print("{}\n", value.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace));
}

}  // namespace zipflow::cli
