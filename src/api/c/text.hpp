// Text for callers in other languages, whose strings must be valid UTF-8 whatever a name or a path held.
#pragma once

#include <fmt/core.h>

#include <cmath>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace zipflow::detail::c {

// One line with a NUL at its end. Control characters and stray bytes become "\xNN". It allocates nothing,
// since it reports failed allocations too.
void write_message(std::string_view text, std::span<char> out) noexcept;

// A JSON value, as its text.
class Json {
 public:
  // Stray bytes become U+FFFD.
  Json(const std::string& text);

  template <class Number>
  requires std::is_arithmetic_v<Number> Json(Number number)
      : text_(std::isfinite(number) ? fmt::format("{}", number) : "null") {}

  static Json object(std::initializer_list<std::pair<const char*, Json>> members);

  template <class Item, class Convert>
  static Json array(const std::vector<Item>& items, const Convert& convert) {
    Json result;
    for (const Item& item : items) result.append(Json(convert(item)).text_);
    return result.enclosed('[', ']');
  }

  const std::string& text() const { return text_; }

 private:
  Json() = default;
  void append(const std::string& element);
  Json enclosed(char open, char close) const;

  std::string text_;
};

}  // namespace zipflow::detail::c
