// Choosing a CSV column's type from all of its values.
#include "csv/column_survey.hpp"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "text.hpp"

namespace zipflow::cli::csv {
namespace {

template <class Integer>
bool fits(const Number& number) {
  if (number.whole_digits <= std::numeric_limits<Integer>::digits10) {
    return std::is_signed_v<Integer> || number.text[0] != '-';
  }
  Integer value = 0;
  return std::from_chars(number.text.data(), number.text.data() + number.text.size(), value).ec ==
         std::errc();
}

}  // namespace

void ColumnSurvey::Numbers::add(const Number& number) {
  whole_digits = std::max(whole_digits, number.whole_digits);
  scale = std::max(scale, number.scale);
  integers = integers && number.integer;
  has_mark = has_mark || number.has_mark;
  finite = finite && number.finite;
  may_be_code = may_be_code || number.may_be_code;
  fit_int64 = fit_int64 && integers && fits<std::int64_t>(number);
  fit_uint64 = fit_uint64 && integers && fits<std::uint64_t>(number);
  fit_double = fit_double && double_keeps_digits(number);
}

std::shared_ptr<arrow::DataType> ColumnSurvey::Numbers::type() const {
  if (fit_int64) return arrow::int64();
  if (fit_uint64) return arrow::uint64();
  if (fit_double && !integers) return arrow::float64();
  const int precision = whole_digits + scale;
  if (!finite || precision > arrow::Decimal256Type::kMaxPrecision) return arrow::utf8();
  return precision > arrow::Decimal128Type::kMaxPrecision ? arrow::decimal256(precision, scale)
                                                          : arrow::decimal128(precision, scale);
}

void ColumnSurvey::Moments::add(const Moment& moment) {
  unit = std::max(unit, moment.unit);
  dates = dates && moment.kind == Moment::Kind::date;
  fit_nanoseconds = fit_nanoseconds && std::abs(moment.seconds) < INT64_MAX / 1'000'000'000;
}

std::array<bool, ColumnSurvey::kinds> ColumnSurvey::classify(std::string_view text) {
  std::array<bool, kinds> is{};
  if (const auto moment = parse_moment(text)) {
    moments_.add(*moment);
    is[moment->kind == Moment::Kind::time              ? time
       : moment->kind == Moment::Kind::zoned_timestamp ? zoned_timestamp
                                                       : timestamp] = true;
    return is;
  }
  std::optional<Number> number = parse_number(text, '.');
  const bool mark_matters = !number || number->has_mark || number->text.size() != text.size();
  for (const char mark : {'.', ','}) {
    if (mark == ',' && mark_matters) number = parse_number(text, mark);
    if (number) numbers_[number_kind(mark)].add(*number);
    is[number_kind(mark)] = number.has_value();
  }
  is[amount] = is[point_number] || is[comma_number] || looks_like_amount(text);
  if (is[point_number] || is[comma_number]) return is;
  is[boolean] = parse_boolean(text).has_value();
  is[local_date] = looks_like_local_date(text);
  return is;
}

// Past this point neither the type nor the need for a note can change, so the rest need not be parsed.
bool ColumnSurvey::is_plainly_text() const {
  return values_ > 1000 + 2 * *std::max_element(counts_.begin(), counts_.end());
}

void ColumnSurvey::add(const std::vector<Cell>& cells,
                       const std::function<std::string(std::size_t)>& place_of) {
  for (std::size_t row = 0; row < cells.size() && !is_plainly_text(); ++row) {
    const std::string_view text = trim(cells[row].text);
    has_content_ = has_content_ || cells[row].quoted || !text.empty();
    if (is_missing(text)) continue;
    all_quoted_ = all_quoted_ && cells[row].quoted;

    std::optional<Example> example;
    const auto this_cell = [&]() -> const Example& {
      if (!example) example = Example{place_of(row), in_quotes(text)};
      return *example;
    };
    const std::array<bool, kinds> is = classify(text);
    for (std::size_t kind = 0; kind < kinds; ++kind) {
      if (!is[kind] && counts_[kind] == values_) first_misfits_[kind] = this_cell();
      counts_[kind] += is[kind];
    }
    if (values_++ == 0)
      starts_with_word_ =
          !is[boolean] && !is[amount] && text.find_first_of("0123456789") == std::string_view::npos;
    if (!first_with_separator_ && (numbers_[point_number].has_mark || numbers_[comma_number].has_mark)) {
      first_with_separator_ = this_cell();
    }
    if (!first_code_ && numbers_[point_number].may_be_code) first_code_ = this_cell();
  }
}

std::optional<char> ColumnSurvey::decimal_mark() const {
  if (all_are(point_number) == all_are(comma_number)) return std::nullopt;
  const char mark = all_are(point_number) ? '.' : ',';
  return numbers_[number_kind(mark)].has_mark ? std::optional(mark) : std::nullopt;
}

std::optional<Example> ColumnSurvey::ambiguous_number() const {
  return all_are(point_number) && all_are(comma_number) ? first_with_separator_ : std::nullopt;
}

std::optional<Example> ColumnSurvey::possible_code(char decimal_mark) const {
  return numbers_[number_kind(decimal_mark)].has_mark ? std::nullopt : first_code_;
}

std::shared_ptr<arrow::DataType> ColumnSurvey::type(char decimal_mark) const {
  const arrow::TimeUnit::type unit = moments_.unit;
  if (empty()) return arrow::null();
  if (all_are(number_kind(decimal_mark))) return numbers_[number_kind(decimal_mark)].type();
  if (all_are(boolean)) return arrow::boolean();
  if (all_are(time)) return unit <= arrow::TimeUnit::MILLI ? arrow::time32(unit) : arrow::time64(unit);
  if (unit == arrow::TimeUnit::NANO && !moments_.fit_nanoseconds) return arrow::utf8();
  if (all_are(timestamp)) return moments_.dates ? arrow::date32() : arrow::timestamp(unit);
  if (all_are(zoned_timestamp)) return arrow::timestamp(unit, "UTC");
  return arrow::utf8();
}

std::string ColumnSurvey::reason_for_text(char decimal_mark) const {
  constexpr std::array<std::string_view, kinds> names{
      "a plain number",     "a plain number with a decimal comma",
      "true or false",      "a date or a time without a zone",
      "a time with a zone", "a time of day"};
  Kind likeliest = number_kind(decimal_mark);
  for (const Kind kind :
       {point_number, comma_number, boolean, timestamp, zoned_timestamp, time, local_date}) {
    if (counts_[kind] > counts_[likeliest]) likeliest = kind;
  }
  const auto most_are = [&](Kind kind) { return values_ > 0 && 2 * counts_[kind] >= values_; };
  if (!most_are(likeliest)) {
    if (!most_are(amount)) return {};
    likeliest = number_kind(decimal_mark);
  }
  if (likeliest == local_date) {
    const Example& first =
        first_misfits_[counts_[zoned_timestamp] > counts_[timestamp] ? zoned_timestamp : timestamp];
    return fmt::format(
        "{} holds {}, and only forms such as 2024-01-31 and 2024-01-31 10:30:00Z are read as dates",
        first.place, first.text);
  }
  if (!all_are(likeliest)) {
    const Example& misfit = first_misfits_[likeliest];
    return fmt::format("{} holds {}, which is not {}{}", misfit.place, misfit.text, names[likeliest],
                       starts_with_word_ ? "; if that line is the header, pass --header-line" : "");
  }
  if (likeliest == number_kind(decimal_mark == '.' ? ',' : '.')) {
    return fmt::format("it holds numbers only if the decimal mark is not '{}'; see --decimal-mark",
                       decimal_mark);
  }
  return "no type holds all of its digits";
}

}  // namespace zipflow::cli::csv
