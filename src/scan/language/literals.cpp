#include "scan/language/literals.hpp"

#include <fmt/format.h>

#include <charconv>

#include "base/utf8.hpp"
#include "scan/operations/calendar.cuh"
#include "scan/operations/like.cuh"

namespace zipflow::detail::scans {
namespace {

constexpr std::string_view digit_characters = "0123456789";

template <class T>
std::optional<T> parse_whole(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

u32 days_in_month(Integer year, u32 month) {
  return simt::days_of({year + month / 12, month % 12 + 1, 1}) - simt::days_of({year, month, 1});
}

class MomentReader {
 public:
  MomentReader(std::string_view text, const Position& at) : whole_(text), rest_(text), at_(at) {}

  Term read() {
    const Integer days = date();
    if (rest_.empty()) return literal(days, plain_type(Sort::date));
    require(take(' ') || take('T'));
    Integer seconds = days * seconds_a_day + 3600 * number(1, 2, 23);
    require(take(':'));
    seconds += 60 * number(2, 2, 59);
    if (take(':')) seconds += number(2, 2, 59);
    const Integer nanoseconds = take('.') ? fraction() : 0;
    seconds -= zone();
    require(rest_.empty());
    const int scale = nanoseconds % 1000 == 0 ? 6 : 9;
    const Wide ticks = seconds * power_of_ten(scale) + nanoseconds / power_of_ten(9 - scale);
    require(simt::Narrow::of(ticks).state == simt::valid);
    return literal(static_cast<Integer>(ticks), timestamp_type(scale));
  }

 private:
  void require(bool holds) const {
    if (!holds)
      refuse(at_, "{} is not a date such as '1998-12-01', or a time such as '1998-12-01 10:30:00'",
             in_quotes(whole_));
  }

  bool take(char wanted) {
    const bool is_there = rest_.starts_with(wanted);
    rest_.remove_prefix(is_there ? 1 : 0);
    return is_there;
  }

  Integer number(std::size_t least_digits, std::size_t most_digits, Integer most) {
    const std::string_view digits =
        rest_.substr(0, std::min(rest_.find_first_not_of(digit_characters), most_digits));
    const Integer value = parse_whole<Integer>(digits).value_or(0);
    require(digits.size() >= least_digits && value <= most);
    rest_.remove_prefix(digits.size());
    return value;
  }

  Integer date() {
    const Integer sign = take('-') ? -1 : 1;
    const Integer year = sign * number(4, 6, 999999);
    require(take('-'));
    const u32 month = number(1, 2, 12);
    require(month > 0 && take('-'));
    const u32 day = number(1, 2, days_in_month(year, month));
    require(day > 0);
    return simt::days_of({year, month, day});
  }

  Integer fraction() {
    const std::size_t before = rest_.size();
    const Integer digits = number(1, 9, 999999999);
    return digits * power_of_ten(9 - static_cast<int>(before - rest_.size()));
  }

  // Seconds ahead of UTC.
  Integer zone() {
    if (rest_.empty() || take('Z')) return 0;
    const bool is_behind = take('-');
    require(is_behind || take('+'));
    Integer seconds = 3600 * number(2, 2, 23);
    if (take(':') || !rest_.empty()) seconds += 60 * number(2, 2, 59);
    return is_behind ? -seconds : seconds;
  }

  std::string_view whole_;
  std::string_view rest_;
  Position at_;
};

// A pattern that is too long shifts its last bit out.
simt::Automaton automaton_of(std::span<const u16> units) {
  simt::Automaton automaton{.accepting = 1};
  for (const u16 unit : units) {
    if (unit == simt::any_character) return {};
    if (unit == simt::any_text) {
      automaton.staying |= automaton.accepting;
    } else {
      automaton.accepting <<= 1;
      automaton.entering[unit] |= automaton.accepting;
    }
  }
  return automaton;
}

}  // namespace

double spelled_double(std::string_view text, const Position& at) {
  const std::optional<double> real = parse_whole<double>(text);
  if (!real) refuse(at, "{} is not a number within the range of a double", in_quotes(text));
  return *real;
}

Term number_literal(std::string_view text, const Position& at) {
  const std::size_t point = std::min(text.find('.'), text.size());
  const std::string_view fraction = text.substr(std::min(point + 1, text.size()));
  const std::string digits =
      std::string(text.substr(0, point).substr(std::min(text.find_first_not_of('0'), point)))
          .append(fraction);
  if (digits.size() > simt::most_digits || digits.find_first_not_of(digit_characters) != std::string::npos)
    return literal(spelled_double(text, at), plain_type(Sort::real));
  Wide value = 0;
  for (const char digit : digits) value = 10 * value + (digit - '0');
  const auto count = static_cast<int>(digits.size());
  if (point == text.size() && simt::Narrow::of(value).state == simt::valid)
    return literal(static_cast<Integer>(value), {Sort::integer, "l", count});
  return literal(value, decimal_type(count, static_cast<int>(fraction.size())));
}

Term string_literal(const std::string& text) {
  return literal(text, plain_type(is_utf8(text) ? Sort::text : Sort::binary));
}

Term moment_literal(std::string_view text, const Position& at) { return MomentReader(text, at).read(); }

Term interval_literal(std::string_view count, std::string_view unit, const Position& at) {
  const std::size_t blank = unit.empty() ? count.find(' ') : std::string_view::npos;
  std::string part = lower_case(blank == std::string_view::npos ? unit : count.substr(blank + 1));
  if (part.ends_with('s')) part.pop_back();
  const std::optional<i32> number = parse_whole<i32>(count.substr(0, blank));
  if (!number || (part != "day" && part != "month" && part != "year"))
    refuse(at, "an interval is a whole number of days, months or years, as in INTERVAL '90' DAY");
  return literal(Integer{*number} * (part == "year" ? 12 : 1),
                 plain_type(part == "day" ? Sort::days : Sort::months));
}

Term pattern_literal(std::string_view pattern, std::string_view escape, const Position& at) {
  if (escape.size() > 1) refuse(at, "the escape must be one ASCII character");
  std::vector<u16> units;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const bool is_escaped = escape == pattern.substr(i, 1);
    if (is_escaped && ++i == pattern.size()) refuse(at, "the pattern ends with its escape");
    const auto byte = static_cast<u8>(pattern[i]);
    units.push_back(is_escaped    ? byte
                    : byte == '%' ? simt::any_text
                    : byte == '_' ? simt::any_character
                                  : byte);
  }
  const simt::Automaton automaton = automaton_of(units);
  return literal(std::string(reinterpret_cast<const char*>(&automaton), sizeof automaton)
                     .append(reinterpret_cast<const char*>(units.data()), units.size() * sizeof(u16)));
}

Integer add_months(Integer days, Integer months) {
  const simt::Date from = simt::date_of(days);
  const Integer total = 12 * from.year + from.month - 1 + months;
  const Integer year = simt::FloorDivide::of<Integer>(total, 12).value;
  const u32 month = total - 12 * year + 1;
  return simt::days_of({year, month, std::min(from.day, days_in_month(year, month))});
}

double nearest_double(Wide digits, int scale) {
  return parse_whole<double>(fmt::format("{}e{}", digits, -scale)).value();
}

}  // namespace zipflow::detail::scans
