// Telling UTF-8 from other bytes.
#pragma once

#include <string_view>

namespace zipflow::detail {

// The bytes of the first character of a text that is not empty. None if they are cut, overlong, a surrogate
// or beyond Unicode.
std::string_view first_character(std::string_view text) noexcept;
bool is_utf8(std::string_view text) noexcept;

}  // namespace zipflow::detail
