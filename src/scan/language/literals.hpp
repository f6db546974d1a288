// The values that a query spells out. Each function refuses text that is not one.
#pragma once

#include "scan/language/builder.hpp"

namespace zipflow::detail::scans {

// The text is a number's token.
Term number_literal(std::string_view text, const Position& at);
// Also "nan" and "inf".
double spelled_double(std::string_view text, const Position& at);
// Binary, unless it is UTF-8.
Term string_literal(const std::string& text);
// A date, or a timestamp if it has a time.
Term moment_literal(std::string_view text, const Position& at);
Term interval_literal(std::string_view count, std::string_view unit, const Position& at);
// As `Like` takes it.
Term pattern_literal(std::string_view pattern, std::string_view escape, const Position& at);

// A day that the month lacks becomes its last.
Integer add_months(Integer days, Integer months);
// Rounded once.
double nearest_double(Wide digits, int scale);

}  // namespace zipflow::detail::scans
