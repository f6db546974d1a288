// Turning numbers, and text that came from a file, into something safe and easy to read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace zipflow::cli {

// The length of the well-formed UTF-8 character that `text` starts with, or 0.
std::size_t utf8_length(std::string_view text);

// One line that cannot steer a terminal: control characters and invalid UTF-8 become \xNN.
std::string printable(std::string_view text);

// In quotes for a message, cut short if it is long.
std::string in_quotes(std::string_view text);

// Only ASCII letters change.
std::string lowercase(std::string_view text);

// In lower case, with its dot.
std::string extension_of(const std::string& path);

std::string format_bytes(std::uint64_t bytes);                         // "1.23 GB"
std::string format_count(std::uint64_t count);                         // "6,001,215"
std::string format_count(std::uint64_t count, std::string_view noun);  // "1 row", "2 rows"

// Lines up `rows`, made printable. `alignment` has '<' or '>' for each column.
std::string format_table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment);

// 0 where the divisor is, so that an empty table has figures too.
inline double ratio(double dividend, double divisor) { return divisor == 0 ? 0 : dividend / divisor; }

}  // namespace zipflow::cli
