// Splitting CSV text into rows and fields with Arrow's parser, and knowing on which line each row is.
#pragma once

#include <arrow/csv/parser.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "csv/cells.hpp"
#include "csv/layout.hpp"
#include "csv/text_file.hpp"

namespace zipflow::cli::csv {

// Removes the spaces that follow a delimiter, after which the parser would not see a quote.
class PaddingRemover {
 public:
  explicit PaddingRemover(char delimiter) : delimiter_(delimiter) {}
  // Works on `text` from `start` on, as the continuation of what it has seen.
  void apply(std::string& text, std::size_t start);

 private:
  char delimiter_;
  char last_ = '\n';
  bool in_quoted_field_ = false;
  bool in_quotes_ = false;
};

// Where text follows a closing quote, in whole rows; npos if nowhere. The parser would drop those quotes, and
// join the rows between two that were never closed.
std::size_t find_text_after_quote(std::string_view rows, char delimiter);

arrow::csv::ParseOptions parse_options(char delimiter, bool quoting);

std::vector<Cell> column_cells(const arrow::csv::BlockParser& parser, std::size_t column);

// The rows below the header, about a megabyte at a time, or more in a wide table.
class Blocks {
 public:
  Blocks(const std::string& path, const Options& options, const Layout& layout);

  // Moves to the next block, which ends the life of this one's cells. False at the end.
  bool next();

  std::size_t rows() const { return parser_->num_rows(); }
  std::vector<Cell> column(std::size_t index) const { return column_cells(*parser_, index); }
  // For each row, whether it has nothing but delimiters and spaces.
  std::vector<bool> blank_rows() const;
  // Parses the block again, once for each row: for messages only.
  std::uint64_t line_of(std::size_t row) const;
  const TextFile& file() const { return file_; }

 private:
  bool read_more();
  std::unique_ptr<arrow::csv::BlockParser> parse(std::size_t max_rows, std::uint32_t& bytes) const;
  std::uint64_t line_at(std::size_t offset) const;

  TextFile file_;
  Layout layout_;
  std::size_t read_bytes_;
  PaddingRemover padding_;
  std::string text_;  // from the start of the block on
  std::uint64_t first_line_;
  std::uint32_t block_bytes_ = 0;
  std::unique_ptr<arrow::csv::BlockParser> parser_;
  mutable std::mutex lines_mutex_;
  mutable std::map<std::size_t, std::uint64_t> lines_;  // by row
};

}  // namespace zipflow::cli::csv
