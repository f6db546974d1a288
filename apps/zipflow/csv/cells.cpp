// What the text of one CSV field can mean.
#include "csv/cells.hpp"

#include <arrow/util/value_parsing.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "text.hpp"

namespace zipflow::cli::csv {
namespace {

bool is_digit(char character) { return character >= '0' && character <= '9'; }

// Each `take` removes what it finds from the front of `text`.
bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::find_if_not(text.begin(), text.end(), is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

bool take_thousands_separator(std::string_view& text, char decimal_mark) {
  return take(text, decimal_mark == '.' ? "," : ".") || take(text, "\u00A0") || take(text, "\u202F");
}

std::optional<std::string> take_whole_part(std::string_view& text, char decimal_mark) {
  std::string whole(take_digits(text));
  const bool may_group = !whole.empty() && whole.size() <= 3;
  while (!text.empty() && take_thousands_separator(text, decimal_mark)) {
    const std::string_view group = take_digits(text);
    if (!may_group || group.size() != 3) return std::nullopt;
    whole += group;
  }
  if (whole.size() > 1 && whole[0] == '0') return std::nullopt;
  return whole;
}

std::optional<int> take_exponent(std::string_view& text) {
  const bool negative = take(text, "-");
  if (!negative) take(text, "+");
  const std::string_view digits = take_digits(text);
  if (digits.empty() || digits.size() > 3) return std::nullopt;
  int exponent = 0;
  std::from_chars(digits.begin(), digits.end(), exponent);
  return negative ? -exponent : exponent;
}

// Without the sign, the point, the exponent, and the zeros at both ends.
std::string significant_digits(std::string_view text) {
  std::string digits;
  for (const char character : text.substr(0, text.find('e'))) {
    if (is_digit(character) && (character != '0' || !digits.empty())) digits += character;
  }
  return digits.erase(digits.find_last_not_of('0') + 1);
}

}  // namespace

std::string_view trim(std::string_view text) {
  while (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
  while (text.ends_with(' ') || text.ends_with('\t')) text.remove_suffix(1);
  return text;
}

bool is_missing(std::string_view text) {
  constexpr std::array<std::string_view, 8> markers{"", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "\\N"};
  if (!text.empty() && is_digit(text[0])) return false;
  return std::find(markers.begin(), markers.end(), text) != markers.end();
}

std::optional<bool> parse_boolean(std::string_view text) {
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  return std::nullopt;
}

std::optional<Number> parse_number(std::string_view text, char decimal_mark) {
  constexpr std::size_t longest = 1100;  // a double has fewer digits, written out in full
  if (text.size() > longest) return std::nullopt;
  Number number;
  if (take(text, "-") || take(text, "\u2212")) number.text = "-";
  const bool plus = number.text.empty() && take(text, "+");

  if (!text.empty() && !is_digit(text[0]) && text[0] != decimal_mark) {
    const std::string word = lowercase(text);
    if (word != "nan" && word != "inf" && word != "infinity") return std::nullopt;
    return Number{.text = number.text + word, .integer = false, .finite = false};
  }

  const std::optional<std::string> whole = take_whole_part(text, decimal_mark);
  if (!whole) return std::nullopt;
  number.has_mark = take(text, {&decimal_mark, 1});
  const std::string_view fraction = take_digits(text);
  if (whole->empty() && fraction.empty()) return std::nullopt;
  const bool has_exponent = take(text, "e") || take(text, "E");
  number.may_be_code = has_exponent && !number.has_mark && !text.empty() && is_digit(text[0]);
  const std::optional<int> exponent = has_exponent ? take_exponent(text) : 0;
  number.integer = !number.has_mark && !has_exponent;
  if (!exponent || !text.empty() || (plus && number.integer)) return std::nullopt;

  number.text += whole->empty() ? "0" : *whole;
  if (!fraction.empty()) number.text.append(".").append(fraction);
  if (has_exponent) number.text.append("e").append(std::to_string(*exponent));
  number.whole_digits = std::max(0, static_cast<int>(*whole == "0" ? 0 : whole->size()) + *exponent);
  number.scale = std::max(0, static_cast<int>(fraction.size()) - *exponent);
  return number;
}

bool double_keeps_digits(const Number& number) {
  if (number.whole_digits + number.scale <= std::numeric_limits<double>::digits10) return true;
  // Not from_chars: before GCC 12 it refuses denormals.
  const double value = std::strtod(number.text.c_str(), nullptr);
  const std::string written = significant_digits(number.text);
  const auto prints_the_same = [&](auto... precision) {
    std::array<char, 128> text;
    const auto [end, error] =
        std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific, precision...);
    return error == std::errc() && significant_digits({text.begin(), end}) == written;
  };
  // Programs print doubles in the fewest digits that identify them, or in a fixed number of digits.
  return prints_the_same() || prints_the_same(static_cast<int>(written.size()) - 1);
}

std::optional<Moment> parse_moment(std::string_view text) {
  constexpr std::size_t date_size = 10;  // 2024-01-31
  constexpr std::size_t time_size = 8;   // 23:59:59
  const bool is_time = text.size() >= time_size && text[2] == ':' && text[5] == ':';
  if (!is_time && (text.size() < date_size || text[4] != '-')) return std::nullopt;

  // The fraction is kept apart, since nanoseconds since 1970 overflow for most years.
  Moment moment;
  std::string whole = is_time ? "1970-01-01 " : "";
  const std::size_t point = (is_time ? 0 : date_size + 1) + time_size;
  if (text.size() > point && text[point] == '.') {
    whole += text.substr(0, point);
    text.remove_prefix(point + 1);
    const std::string_view fraction = take_digits(text);
    if (fraction.empty() || fraction.size() > 9) return std::nullopt;
    for (std::size_t i = 0; i < 9; ++i) {
      moment.nanoseconds = 10 * moment.nanoseconds + (i < fraction.size() ? fraction[i] - '0' : 0);
    }
    moment.unit = static_cast<arrow::TimeUnit::type>((fraction.size() + 2) / 3);
  }
  whole += text;

  bool zoned = false;
  if (!arrow::internal::ParseTimestampISO8601(whole.data(), whole.size(), arrow::TimeUnit::SECOND,
                                              &moment.seconds, &zoned) ||
      (is_time && zoned)) {
    return std::nullopt;
  }
  if (is_time) {
    moment.kind = Moment::Kind::time;
  } else if (whole.size() > date_size) {
    moment.kind = zoned ? Moment::Kind::zoned_timestamp : Moment::Kind::timestamp;
  }
  return moment;
}

bool looks_like_value(std::string_view text) {
  if (std::ranges::none_of(text, is_digit)) return false;
  return std::ranges::all_of(text, is_digit) || parse_number(text, '.') || parse_number(text, ',') ||
         parse_moment(text);
}

bool looks_like_local_date(std::string_view text) {
  const std::size_t first = take_digits(text).size();
  const std::string_view separator = text.substr(0, 1);
  if (first == 0 || separator.find_first_of("/.-") != 0) return false;
  take(text, separator);
  const std::size_t second = take_digits(text).size();
  if (second == 0 || second > 2 || !take(text, separator)) return false;
  const std::size_t third = take_digits(text).size();
  return std::max(first, third) == 4 && std::min(first, third) <= 2 && (text.empty() || text[0] == ' ');
}

bool looks_like_amount(std::string_view text) {
  constexpr std::array<std::string_view, 9> trimmings{"$", "€", "£", "¥", "%", "(", ")", " ", "'"};
  std::string bare;
  while (!text.empty()) {
    if (std::ranges::any_of(trimmings, [&](std::string_view one) { return take(text, one); })) continue;
    if (text[0] > '9') return false;
    bare += text[0];
    text.remove_prefix(1);
  }
  return parse_number(bare, '.') || parse_number(bare, ',');
}

}  // namespace zipflow::cli::csv
