// What the text of one CSV field can mean. The parsers take trimmed text.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace zipflow::cli::csv {

struct Cell {
  std::string_view text;
  bool quoted = false;
};

std::string_view trim(std::string_view text);

// Nothing, or a marker such as NA: a null in a column that is not text.
bool is_missing(std::string_view text);

std::optional<bool> parse_boolean(std::string_view text);

struct Number {
  std::string text;       // as C writes it: no thousands separators, and a point
  int whole_digits = 0;   // with the exponent applied
  int scale = 0;          // digits after the point, likewise
  bool integer = true;    // written with neither a decimal mark nor an exponent
  bool has_mark = false;  // written with a decimal mark
  bool finite = true;
  bool may_be_code = false;  // such as 12E3: an exponent, but with neither a sign nor a decimal mark
};

// Codes are not numbers: 007 and +4930123 would lose their first character.
std::optional<Number> parse_number(std::string_view text, char decimal_mark);

// Whether the nearest double gives back every digit that was written.
bool double_keeps_digits(const Number& number);

// An ISO 8601 date, date and time, or time of day.
struct Moment {
  enum class Kind { date, timestamp, zoned_timestamp, time };
  Kind kind = Kind::date;
  arrow::TimeUnit::type unit = arrow::TimeUnit::SECOND;  // the coarsest that keeps its digits
  std::int64_t seconds = 0;                              // since 1970 in UTC, or since midnight
  std::int64_t nanoseconds = 0;
};

std::optional<Moment> parse_moment(std::string_view text);

// A number or a date, which is unlikely to be a column's name.
bool looks_like_value(std::string_view text);
// Such as 01/02/2024, which means different days in different countries.
bool looks_like_local_date(std::string_view text);
// A number, but perhaps for a currency sign, a percent sign, brackets or spaces, such as $12.50.
bool looks_like_amount(std::string_view text);

}  // namespace zipflow::cli::csv
