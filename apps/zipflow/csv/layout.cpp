// Finding a CSV file's delimiter and header from its first rows. The delimiter is the one that puts the most
// lines in rows of one number of fields; the header is the first row that is as wide as the table.
#include "csv/layout.hpp"

#include <algorithm>
#include <map>

#include "csv/blocks.hpp"
#include "errors.hpp"
#include "text.hpp"

namespace zipflow::cli::csv {
namespace {

constexpr std::size_t sample_bytes = 256 << 10;
constexpr std::size_t sample_records = 100;
constexpr std::string_view common_delimiters = ",;\t|";

struct Record {
  std::uint64_t line = 0;
  std::uint64_t next_line = 0;
  std::vector<std::string> fields;
  std::vector<bool> quoted;
  std::size_t used = 0;  // the fields up to the last that is not empty
  bool has_stray_quote = false;
};

// Text that starts on `line` of its file.
struct Sample {
  std::string_view text;
  std::uint64_t line = 1;

  void skip_to(std::uint64_t target) {
    for (; line < target && !text.empty(); ++line) {
      text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size() - 1));
      text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
    }
  }
  std::string_view first_line() const { return text.substr(0, text.find_first_of("\r\n")); }
};

// Blank rows are left out, and so is a last row that the sample cuts off.
std::vector<Record> split_records(const Sample& sample, char delimiter, bool quoting) {
  std::string unpadded(sample.text);
  if (delimiter != ' ') PaddingRemover(delimiter).apply(unpadded, 0);
  std::string_view text = unpadded;
  std::vector<Record> records;
  for (std::uint64_t line = sample.line; records.size() < sample_records && !text.empty();) {
    arrow::csv::BlockParser parser(parse_options(delimiter, quoting), /*num_cols=*/-1, /*first_row=*/-1,
                                   /*max_num_rows=*/1);
    std::uint32_t size = 0;
    if (!parser.Parse(text, &size).ok() || parser.num_rows() == 0) break;
    Record record{.line = line + count_line_ends(text.substr(0, text.find_first_not_of("\r\n")))};
    record.next_line = line += count_line_ends(text.substr(0, size));
    record.has_stray_quote = find_text_after_quote(text.substr(0, size), delimiter) < size;
    text.remove_prefix(size);
    for (int column = 0; column < parser.num_cols(); ++column) {
      const Cell cell = column_cells(parser, column)[0];
      record.fields.emplace_back(cell.quoted ? cell.text : trim(cell.text));
      record.quoted.push_back(cell.quoted);
      record.has_stray_quote |= !cell.quoted && cell.text.find('"') != std::string_view::npos;
      if (cell.quoted || !record.fields.back().empty()) record.used = record.fields.size();
    }
    if (record.used > 0) records.push_back(std::move(record));
  }
  return records;
}

// Of the records that have the most common number of fields. None if most have only one.
struct Agreement {
  std::size_t lines = 0;  // or a table within a quoted cell would outvote the one around it
  std::size_t well_quoted = 0;
  std::size_t records = 0;

  auto operator<=>(const Agreement&) const = default;
};

Agreement agreement_of(const std::vector<Record>& records) {
  std::map<std::size_t, Agreement> by_fields;
  for (const Record& record : records) {
    Agreement& alike = by_fields[record.fields.size()];
    alike.lines += record.has_stray_quote ? 1 : record.next_line - record.line;
    alike.well_quoted += record.has_stray_quote ? 0 : 1;
    ++alike.records;
  }
  const std::size_t undivided = std::exchange(by_fields[1], {}).records;
  Agreement best;
  for (const auto& [fields, agreement] : by_fields) best = std::max(best, agreement);
  return 4 * best.records >= undivided ? best : Agreement();  // a short table can have a longer title
}

char detect_delimiter(const Sample& sample) {
  std::string best = ",";
  Agreement best_agreement;
  for (const char delimiter : common_delimiters) {
    const Agreement agreement = agreement_of(split_records(sample, delimiter, true));
    if (agreement.records == 0 || agreement < best_agreement) continue;
    if (agreement > best_agreement) best.clear();
    best += delimiter;
    best_agreement = agreement;
  }
  if (best.find('\t') != std::string::npos) return '\t';  // values have commas far more often than tabs
  if (best.size() > 1)
    fail("both '{}' and '{}' could be the delimiter; --delimiter settles it", best[0], best[1]);
  return best[0];
}

const std::string* find_value(const Record& record) {
  for (std::size_t i = 0; i < record.fields.size(); ++i) {
    if (!record.quoted[i] && looks_like_value(record.fields[i])) return &record.fields[i];
  }
  return nullptr;
}

const Record& find_header(const std::vector<Record>& records) {
  std::map<std::size_t, std::size_t> fields_by_width;
  for (const Record& record : records) fields_by_width[record.used] += record.used;
  const std::size_t width =
      std::max_element(fields_by_width.begin(), fields_by_width.end(), [](auto a, auto b) {
        return a.second < b.second;
      })->first;
  const auto wide =
      std::find_if(records.begin(), records.end(), [&](const Record& r) { return r.used >= width; });
  // What is above it is a title only if it could be a header, with rows below it.
  return wide + 1 != records.end() && find_value(*wide) == nullptr ? *wide : records.front();
}

bool has_space_after_each(std::string_view line, char delimiter) {
  for (std::size_t i = 0; i + 1 < line.size(); ++i) {
    if (line[i] == delimiter && line[i + 1] != ' ') return false;
  }
  return delimiter != ' ' && line.find(std::string{delimiter, ' '}) != std::string_view::npos;
}

bool has_extension(const std::string& path, const std::string& extension) {
  const std::string name = lowercase(path);
  return name.ends_with(extension) || name.ends_with(extension + ".gz");
}

// Reads until the header line and one row are whole, however wide the table.
std::string read_head(const std::string& path, const Options& options) {
  TextFile file(path, options.encoding);
  std::string head;
  while (file.read(head, std::max(sample_bytes, head.size()))) {
    if (head.size() >= sample_bytes && count_line_ends(head) / 2 > options.header_line.value_or(0)) break;
  }
  return head;
}

}  // namespace

Layout detect_layout(const std::string& path, const Options& options) {
  const std::string head = read_head(path, options);
  Sample sample{head};
  std::optional<char> delimiter = options.delimiter;
  if (const std::string_view line = sample.first_line(); line.size() == 5 && line.starts_with("sep=")) {
    delimiter = delimiter.value_or(line[4]);  // Excel's hint
    sample.skip_to(2);
  }
  const bool is_tbl = has_extension(path, ".tbl");  // TPC-H's generator writes no header and no quotes
  const std::optional<std::uint64_t> header_line =
      is_tbl ? options.header_line.value_or(0) : options.header_line;
  sample.skip_to(header_line.value_or(0));

  if (!delimiter && has_extension(path, ".tsv") &&
      sample.first_line().find_first_of(",;|") == std::string_view::npos) {
    delimiter = '\t';  // it may have one column, with commas in its values
  }

  Layout layout;
  layout.quoting = !is_tbl;
  layout.delimiter = delimiter ? *delimiter : is_tbl ? '|' : detect_delimiter(sample);
  const std::vector<Record> records = split_records(sample, layout.delimiter, layout.quoting);
  if (records.empty()) fail("line {}: there is no row from here on, or a quote is not closed", sample.line);

  const Record& first = header_line ? records.front() : find_header(records);
  if (const std::string* value = header_line ? nullptr : find_value(first)) {
    fail(
        "line {0}: {1} looks like a value, not a column's name; pass --header-line {0} if this is the "
        "header, or "
        "--header-line 0 if there is none",
        first.line, in_quotes(*value));
  }
  const bool has_header = header_line != 0U;
  layout.names = has_header ? first.fields : std::vector<std::string>(first.fields.size());
  layout.quoted_names = has_header ? first.quoted : std::vector<bool>(first.fields.size());
  layout.has_title = &first != &records.front();
  layout.first_line = first.line;
  layout.data_line = has_header ? first.next_line : first.line;
  sample.skip_to(first.line);
  layout.padded = !is_tbl && has_space_after_each(sample.first_line(), layout.delimiter);
  sample.skip_to(layout.data_line);
  layout.data_offset = head.size() - sample.text.size();
  return layout;
}

}  // namespace zipflow::cli::csv
