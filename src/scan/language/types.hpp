// The types of expressions, and how Arrow's map to them.
#pragma once

#include <optional>

#include "format/schema.hpp"
#include "scan/operations/scalar.hpp"

namespace zipflow::detail::scans {

inline constexpr Integer seconds_a_day = 86400;

// The numbers are in the order in which one converts to another.
enum class Sort : u8 {
  null,
  boolean,
  integer,
  decimal,
  single,
  real,
  text,
  binary,
  date,
  timestamp,
  days,  // these two are intervals, which are only literals
  months,
  ordered,  // a time or a duration
  opaque,
  nested,
};

struct DataType {
  Sort sort = Sort::null;
  std::string format = "n";  // that its values arrive as
  int digits = 0;            // of an exact number, at most
  int scale = 0;             // of a decimal, or of a timestamp's seconds

  bool is_exact() const { return sort == Sort::integer || sort == Sort::decimal; }
  bool is_floating() const { return sort == Sort::single || sort == Sort::real; }
  bool is_number() const { return is_exact() || is_floating(); }
  bool is_whole() const { return is_exact() && scale == 0; }
  bool is_string() const { return sort == Sort::text || sort == Sort::binary; }
  bool is_moment() const { return sort == Sort::date || sort == Sort::timestamp; }
  bool is_interval() const { return sort == Sort::days || sort == Sort::months; }

  // A decimal may also be held as an integer.
  Form form() const;
  // With its article, for messages.
  std::string name() const;
};

// Of a sort that has no parameters.
DataType plain_type(Sort sort);
// The digits are capped at the most that there can be.
DataType decimal_type(int digits, int scale);
DataType timestamp_type(int scale);
// A dictionary has the type of its values.
DataType type_of(const Field& field);
// What both convert to, if anything.
std::optional<DataType> common_type(const DataType& a, const DataType& b);

// Of its values as they lie in memory.
Form stored_form(const Type& type);
// From 0 to 38.
Wide power_of_ten(int exponent);

}  // namespace zipflow::detail::scans
