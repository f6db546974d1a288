// What a user can settle about a CSV file. Whatever is unset is detected.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace zipflow::cli::csv {

struct Options {
  std::optional<char> delimiter;
  std::optional<char> decimal_mark;
  std::optional<std::string> encoding;
  std::optional<std::uint64_t> header_line;  // from 1; 0 if there is no header
  std::vector<std::string> text_columns;
  bool keep_blank_rows = false;
};

}  // namespace zipflow::cli::csv
