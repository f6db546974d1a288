// Writing record batches as CSV that reads back as the same values. Text is always quoted and nothing else
// is, which keeps "" apart from null and "007" from 7. Arrow formats the values; its own writer is not used
// because it prints 1.0 as 1 and needs a time zone database.
#include "csv/writer.hpp"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_dict.h>
#include <arrow/compute/cast.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <utility>

#include "csv/quoting.hpp"
#include "text.hpp"

namespace zipflow::cli::csv {
namespace {

constexpr std::int64_t rows_a_write = 8192;

enum class Style { plain, text, floating, utc };

// What a column's values are, under extensions and dictionaries.
TypePtr value_type(const TypePtr& type) {
  TypePtr stored = storage_type(type);
  if (stored->id() != arrow::Type::DICTIONARY) return stored;
  return value_type(static_cast<const arrow::DictionaryType&>(*stored).value_type());
}

Style choose_style(const arrow::Field& field) {
  const TypePtr type = value_type(field.type());
  const arrow::Type::type id = type->id();
  if (arrow::is_string(id) || id == arrow::Type::STRING_VIEW) return Style::text;
  if (arrow::is_floating(id)) return Style::floating;
  if (id == arrow::Type::TIMESTAMP) {
    return static_cast<const arrow::TimestampType&>(*type).timezone().empty() ? Style::plain : Style::utc;
  }
  if (id == arrow::Type::NA || arrow::is_decimal(id) ||
      (arrow::is_primitive(id) && !arrow::is_interval(id))) {
    return Style::plain;
  }
  fail("column {} of type {} cannot be written as CSV; leave it out, or write .arrow",
       in_quotes(field.name()), field.type()->ToString());
}

std::shared_ptr<arrow::LargeStringArray> format_values(ArrayPtr array) {
  for (const TypePtr values = value_type(array->type()); !array->type()->Equals(values);) {
    array = array->type_id() == arrow::Type::EXTENSION
                ? static_cast<const arrow::ExtensionArray&>(*array).storage()
                : unwrap(arrow::compute::Cast(
                      *array, static_cast<const arrow::DictionaryType&>(*array->type()).value_type()));
  }
  if (array->type_id() == arrow::Type::TIMESTAMP) {
    array = unwrap(
        array->View(arrow::timestamp(static_cast<const arrow::TimestampType&>(*array->type()).unit())));
  }
  return std::static_pointer_cast<arrow::LargeStringArray>(
      unwrap(arrow::compute::Cast(*array, arrow::large_utf8())));
}

void append_quoted(std::string& line, std::string_view text) {
  line += '"';
  for (auto quote = text.find('"'); quote != std::string_view::npos; quote = text.find('"')) {
    line.append(text.substr(0, quote + 1)) += '"';
    text.remove_prefix(quote + 1);
  }
  line.append(text) += '"';
}

void append_value(std::string& line, std::string_view text, Style style, const arrow::Field& field) {
  if (style == Style::text) return append_quoted(line, text);
  if (text.starts_with('<')) fail("column {} cannot be written as CSV: {}", in_quotes(field.name()), text);
  line += text;
  if (style == Style::floating && text.find_first_not_of("-0123456789") == std::string_view::npos)
    line += ".0";
  if (style == Style::utc) line += 'Z';
}

// Spreadsheets run such text even in quotes. After a sign, only a call or a link to a program does harm.
bool is_formula(std::string_view text) {
  if (text.size() < 2) return false;
  const bool has_sign = text[0] == '+' || text[0] == '-' || text[0] == '@';
  return text[0] == '=' || (has_sign && text.find('|') != std::string_view::npos) ||
         (has_sign && std::ranges::adjacent_find(text, [](unsigned char letter, char next) {
                        return std::isalpha(letter) != 0 && next == '(';
                      }) != text.end());
}

// Finds the text that a reader of the file may take for something else.
class Misreadings {
 public:
  void observe(const Cell& cell, const std::string& column) {
    quoting_.observe(cell);
    if (formula_.empty() && is_formula(cell.text)) formula_ = example(cell, column);
  }

  void observe_value(const Cell& cell, const std::string& column) {
    if (!cell.quoted) return quoting_.observe(cell);
    observe(cell, column);
    if (quoting_.deliberate() || !lookalike_.empty()) return;
    const std::string_view text = trim(cell.text);
    if (looks_like_value(text) || parse_boolean(text)) lookalike_ = example(cell, column);
  }

  void add_notes(std::vector<std::string>& notes) const {
    if (!formula_.empty())
      notes.push_back(formula_ +
                      ", which a spreadsheet would run as a formula; import the file there as text");
    if (!lookalike_.empty() && !quoting_.deliberate())
      notes.push_back(lookalike_ +
                      ", and this file's quotes cannot show that it is text; pack it with --text");
  }

 private:
  static std::string example(const Cell& cell, const std::string& column) {
    return fmt::format("column {} has {}", in_quotes(column), in_quotes(cell.text));
  }

  QuotingHabit quoting_;
  std::string formula_;
  std::string lookalike_;
};

// Whether the reader gives the name back, and takes it for a name, with no quotes around it.
bool may_stand_bare(const std::string& name) {
  const auto is_special = [](unsigned char byte) {
    return byte < ' ' || std::string_view(",;|\"=").find(static_cast<char>(byte)) != std::string_view::npos;
  };
  return std::ranges::none_of(name, is_special) && trim(name) == name && !is_missing(name) &&
         !name.starts_with("\uFEFF") && !looks_like_value(name);
}

BatchPtr first_rows(const BatchSource& source) {
  BatchPtr batch = source.next();
  while (batch && batch->num_rows() == 0) batch = source.next();
  return batch;
}

// With no rows the types decide, so that an empty result has the header of a full one.
bool has_bare_value(const BatchPtr& rows, const std::vector<Style>& styles) {
  for (int i = 0; std::cmp_less(i, styles.size()); ++i) {
    if (styles[i] == Style::text) continue;
    if (!rows || rows->column(i)->ComputeLogicalNullCount() < rows->num_rows()) return true;
  }
  return false;
}

// The reader trusts quotes in a file that has both quoted and bare fields. So the names are quoted, but for
// those of text if no value is known to be bare.
std::string format_header(const arrow::Schema& schema, const std::vector<Style>& styles, bool needs_bare,
                          Misreadings& misreadings) {
  std::string line;
  for (int i = 0; i < schema.num_fields(); ++i) {
    const std::string& name = schema.field(i)->name();
    const bool is_bare = needs_bare && styles[i] == Style::text && may_stand_bare(name);
    if (is_bare) {
      line += name;
    } else {
      append_quoted(line, name);
    }
    misreadings.observe({name, !is_bare}, name);
    line += ',';
  }
  line.back() = '\n';
  return line;
}

// A column at a time: a row of a wide table would touch more arrays than the processor's cache holds.
// `lines` is only there to keep its memory between calls.
std::string format_rows(const arrow::RecordBatch& batch, const std::vector<Style>& styles,
                        std::vector<std::string>& lines, Misreadings& misreadings) {
  lines.resize(batch.num_rows());
  for (std::string& line : lines) line.clear();
  for (int i = 0; i < batch.num_columns(); ++i) {
    const arrow::Field& field = *batch.schema()->field(i);
    const auto values =
        at_place("column " + in_quotes(field.name()), [&] { return format_values(batch.column(i)); });
    const char end = i + 1 < batch.num_columns() ? ',' : '\n';
    for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
      if (values->IsValid(row)) {
        append_value(lines[row], values->GetView(row), styles[i], field);
        misreadings.observe_value({values->GetView(row), styles[i] == Style::text}, field.name());
      }
      lines[row] += end;
    }
  }
  std::string text;
  for (const std::string& line : lines) text += line;
  return text;
}

}  // namespace

void write(const BatchSource& source, const std::shared_ptr<arrow::io::OutputStream>& output,
           std::vector<std::string>& notes) {
  if (source.schema->num_fields() == 0) fail("a table with no columns cannot be written as CSV");
  std::vector<Style> styles;
  for (const auto& field : source.schema->fields()) styles.push_back(choose_style(*field));
  Misreadings misreadings;
  BatchPtr batch = first_rows(source);
  const bool needs_bare = !has_bare_value(batch, styles);
  check(output->Write(format_header(*source.schema, styles, needs_bare, misreadings)));
  std::vector<std::string> lines;
  while (batch) {
    for (std::int64_t row = 0; row < batch->num_rows(); row += rows_a_write) {
      check(output->Write(format_rows(*batch->Slice(row, rows_a_write), styles, lines, misreadings)));
    }
    batch.reset();  // or two would be in memory
    batch = source.next();
  }
  misreadings.add_notes(notes);
}

}  // namespace zipflow::cli::csv
