#include "base/utf8.hpp"

#include <array>
#include <bit>

#include "base/numbers.hpp"

namespace zipflow::detail {

std::string_view first_character(std::string_view text) noexcept {
  constexpr std::array<u32, 5> least_of_length{0, 0, 0x80, 0x800, 0x10000};
  const u8 lead = text[0];
  const std::size_t length = std::countl_one(lead);
  if (length == 0) return text.substr(0, 1);
  if (length == 1 || length > 4 || length > text.size()) return {};
  u32 point = lead & (0x7fu >> length);
  for (const u8 byte : text.substr(1, length - 1)) {
    if (std::countl_one(byte) != 1) return {};
    point = point << 6 | (byte & 0x3f);
  }
  const bool is_surrogate = point >= 0xd800 && point <= 0xdfff;
  return point < least_of_length[length] || is_surrogate || point > 0x10ffff ? "" : text.substr(0, length);
}

bool is_utf8(std::string_view text) noexcept {
  while (!text.empty()) {
    const std::size_t length = first_character(text).size();
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

}  // namespace zipflow::detail
