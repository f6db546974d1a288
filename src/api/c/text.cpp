#include "api/c/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/numbers.hpp"
#include "base/utf8.hpp"

namespace zipflow::detail::c {

namespace {

bool is_control(u8 byte) { return byte < 0x20 || byte == 0x7f; }

}  // namespace

void write_message(std::string_view text, std::span<char> out) noexcept {
  constexpr std::string_view ellipsis = "...";
  std::size_t end = 0;
  std::size_t cut = 0;  // the last end of a character that leaves room for the ellipsis
  while (!text.empty()) {
    std::string_view piece = first_character(text);
    const std::size_t taken = std::max<std::size_t>(piece.size(), 1);
    std::array<char, 4> escape{};
    if (piece.empty() || is_control(text[0]))
      piece = {escape.data(), fmt::format_to(escape.data(), "\\x{:02x}", static_cast<u8>(text[0]))};
    if (end + piece.size() >= out.size()) {
      end = cut + ellipsis.copy(&out[cut], ellipsis.size());
      break;
    }
    end += piece.copy(&out[end], piece.size());
    if (end + ellipsis.size() < out.size()) cut = end;
    text.remove_prefix(taken);
  }
  out[end] = '\0';
}

Json::Json(const std::string& text) : text_("\"") {
  for (std::string_view left = text; !left.empty();) {
    const std::string_view character = first_character(left);
    if (character.empty()) {
      text_ += "\\ufffd";
    } else if (is_control(left[0]) || character == "\"" || character == "\\") {
      text_ += fmt::format("\\u{:04x}", static_cast<u8>(left[0]));
    } else {
      text_ += character;
    }
    left.remove_prefix(std::max<std::size_t>(character.size(), 1));
  }
  text_ += '"';
}

Json Json::object(std::initializer_list<std::pair<const char*, Json>> members) {
  Json result;
  for (const auto& [name, value] : members) result.append(fmt::format("\"{}\":{}", name, value.text_));
  return result.enclosed('{', '}');
}

void Json::append(const std::string& element) {
  if (!text_.empty()) text_ += ',';
  text_ += element;
}

Json Json::enclosed(char open, char close) const {
  Json result;
  result.text_ = open + text_ + close;
  return result;
}

}  // namespace zipflow::detail::c
