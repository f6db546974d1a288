// Finding a CSV file's delimiter and header from its first rows.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "csv/options.hpp"

namespace zipflow::cli::csv {

struct Layout {
  char delimiter = ',';
  bool quoting = true;
  bool padded = false;             // a space follows each delimiter
  std::vector<std::string> names;  // one for each field; empty where it has none
  std::vector<bool> quoted_names;
  bool has_title = false;         // lines above the header were guessed to be no part of the table
  std::uint64_t first_line = 1;   // of the header, or without one of the first row
  std::uint64_t data_line = 1;    // where the rows start
  std::uint64_t data_offset = 0;  // the same, in bytes of the decoded text
};

Layout detect_layout(const std::string& path, const Options& options);

}  // namespace zipflow::cli::csv
