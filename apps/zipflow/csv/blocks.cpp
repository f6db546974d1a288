// Splitting CSV text into rows and fields with Arrow's parser. Only whole lines are parsed: Arrow's
// last-block mode would take an unclosed quote, and every row after it, as one field.
#include "csv/blocks.hpp"

#include <algorithm>

#include "arrow_bridge.hpp"
#include "text.hpp"

namespace zipflow::cli::csv {
namespace {

// Each column of a block is an array, which takes hundreds of bytes however few its rows.
constexpr std::size_t block_bytes_a_column = 512;
constexpr std::size_t smallest_block = 1 << 20;
constexpr std::size_t largest_block = 64 << 20;
constexpr std::size_t longest_row = 512 << 20;

}  // namespace

std::size_t find_text_after_quote(std::string_view rows, char delimiter) {
  const auto ends_field = [&](char byte) { return byte == delimiter || byte == '\n' || byte == '\r'; };
  for (std::size_t at = rows.find('"'); at < rows.size(); at = rows.find('"', at + 1)) {
    if (at > 0 && !ends_field(rows[at - 1])) continue;  // an inch, say
    do {
      at = std::min(rows.find('"', at + 1), rows.size()) + 1;
    } while (at < rows.size() && rows[at] == '"');
    at = rows.find_first_not_of(' ', at);
    if (at >= rows.size()) break;
    if (!ends_field(rows[at])) return at;
  }
  return std::string_view::npos;
}

void PaddingRemover::apply(std::string& text, std::size_t start) {
  std::size_t kept = start;
  for (const char character : std::string_view(text).substr(start)) {
    if (!in_quotes_ && last_ == delimiter_ && character == ' ') continue;
    if (!in_quotes_ && (last_ == delimiter_ || last_ == '\n' || last_ == '\r'))
      in_quoted_field_ = character == '"';
    if (in_quoted_field_ && character == '"') in_quotes_ = !in_quotes_;
    text[kept++] = last_ = character;
  }
  text.resize(kept);
}

arrow::csv::ParseOptions parse_options(char delimiter, bool quoting) {
  arrow::csv::ParseOptions options;
  options.delimiter = delimiter;
  options.quoting = quoting;
  options.newlines_in_values = true;
  return options;
}

std::vector<Cell> column_cells(const arrow::csv::BlockParser& parser, std::size_t column) {
  std::vector<Cell> cells;
  cells.reserve(parser.num_rows());
  check(parser.VisitColumn(static_cast<int>(column),
                           [&](const std::uint8_t* data, std::uint32_t size, bool quoted) {
                             cells.push_back({{reinterpret_cast<const char*>(data), size}, quoted});
                             return arrow::Status::OK();
                           }));
  return cells;
}

Blocks::Blocks(const std::string& path, const Options& options, const Layout& layout)
    : file_(path, options.encoding),
      layout_(layout),
      read_bytes_(std::clamp(layout.names.size() * block_bytes_a_column, smallest_block, largest_block)),
      padding_(layout.delimiter),
      first_line_(layout.data_line) {
  while (text_.size() < layout.data_offset && file_.read(text_, read_bytes_)) continue;
  text_.erase(0, layout.data_offset);
  if (layout_.padded) padding_.apply(text_, 0);
}

bool Blocks::read_more() {
  const std::size_t start = text_.size();
  // Doubling keeps the attempts to parse one long row in proportion to its length.
  if (start > longest_row || !file_.read(text_, std::max(read_bytes_, start))) return false;
  if (layout_.padded) padding_.apply(text_, start);
  return true;
}

bool Blocks::next() {
  lines_.clear();
  for (;;) {
    first_line_ = line_at(block_bytes_);
    text_.erase(0, block_bytes_);
    block_bytes_ = 0;
    if (!text_.empty()) parser_ = parse(arrow::csv::kMaxParserNumRows, block_bytes_);
    if (block_bytes_ > 0 && rows() > 0) return true;
    if (block_bytes_ > 0 || read_more()) continue;
    if (text_.empty()) return false;
    fail("line {}: a quote is opened and not closed{}", first_line_,
         text_.size() > longest_row ? ", or the row is longer than 512 MiB" : "");
  }
}

std::unique_ptr<arrow::csv::BlockParser> Blocks::parse(std::size_t max_rows, std::uint32_t& bytes) const {
  const std::size_t columns = layout_.names.size();
  arrow::csv::ParseOptions options = parse_options(layout_.delimiter, layout_.quoting);
  options.ignore_empty_lines = columns > 1;  // with one column, an empty line is a row of empty fields
  std::string problem;
  options.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
    const auto is_filler = [&](char byte) {
      return byte == ' ' || byte == '\t' || byte == layout_.delimiter;
    };
    if (std::all_of(row.text.begin(), row.text.end(), is_filler)) return arrow::csv::InvalidRowResult::Skip;
    problem = fmt::format(
        "line {}: {} has {}, but line {} has {}; if that is a title or the delimiter is not {}, "
        "see --header-line and --delimiter",
        line_at(row.text.data() - text_.data()), in_quotes(row.text),
        format_count(row.actual_columns, "field"), layout_.first_line, columns,
        in_quotes({&layout_.delimiter, 1}));
    return arrow::csv::InvalidRowResult::Error;
  };
  auto parser = std::make_unique<arrow::csv::BlockParser>(options, static_cast<int>(columns),
                                                          /*first_row=*/-1, static_cast<int>(max_rows));
  const arrow::Status status = parser->Parse(text_, &bytes);
  if (!problem.empty()) fail("{}", problem);
  check(status);
  const std::string_view quoted_rows = std::string_view(text_).substr(0, layout_.quoting ? bytes : 0);
  if (const std::size_t at = find_text_after_quote(quoted_rows, layout_.delimiter); at < bytes) {
    fail(
        "line {}: text follows a closing quote; close each quote that opens a field, and double those within",
        line_at(at));
  }
  return parser;
}

std::vector<bool> Blocks::blank_rows() const {
  std::vector<bool> blank(rows(), true);
  for (std::size_t index = 0; index < layout_.names.size(); ++index) {
    const std::vector<Cell> cells = column(index);
    bool any = false;
    for (std::size_t row = 0; row < cells.size(); ++row) {
      blank[row] = blank[row] && !cells[row].quoted && trim(cells[row].text).empty();
      any = any || blank[row];
    }
    if (!any) break;
  }
  return blank;
}

std::uint64_t Blocks::line_at(std::size_t offset) const {
  return first_line_ + count_line_ends(std::string_view(text_).substr(0, offset));
}

std::uint64_t Blocks::line_of(std::size_t row) const {
  const std::lock_guard lock(lines_mutex_);
  if (const auto known = lines_.find(row); known != lines_.end()) return known->second;
  std::uint32_t offset = 0;
  if (row > 0) parse(row, offset);
  return lines_[row] = line_at(layout_.names.size() > 1 ? text_.find_first_not_of(" \r\n", offset) : offset);
}

}  // namespace zipflow::cli::csv
