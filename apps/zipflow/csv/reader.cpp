// Reading CSV files as record batches, in two passes: a type can change on the last row, and the schema must
// be known before the first.
#include "csv/reader.hpp"

#include <arrow/util/parallel.h>

#include <algorithm>
#include <map>

#include "csv/blocks.hpp"
#include "csv/column_survey.hpp"
#include "csv/convert.hpp"
#include "csv/quoting.hpp"
#include "text.hpp"

namespace zipflow::cli::csv {
namespace {

// On Arrow's threads, if there are several.
void for_each_column(std::size_t columns, const std::function<void(int)>& work) {
  const bool use_threads = arrow::GetCpuThreadPoolCapacity() > 1;
  check(arrow::internal::OptionalParallelFor(use_threads, static_cast<int>(columns), [&](int column) {
    try {
      work(column);
      return arrow::Status::OK();
    } catch (const std::exception& error) {
      return arrow::Status::Invalid(error.what());
    }
  }));
}

struct File {
  Layout layout;
  bool deliberate_quoting = false;
};

struct Column {
  std::string name;  // as in the header
  ColumnSurvey survey;
};

// All that the first pass learns.
struct Survey {
  std::map<std::string, File> files;
  std::vector<Column> columns;
  bool deliberate_quoting = true;  // in every file
  bool semicolons = false;         // in any file
  bool only_commas = true;         // as delimiters
};

// Without the nameless fields that delimiters at the end of the line leave.
std::vector<std::string> named_part(std::vector<std::string> names) {
  while (!names.empty() && names.back().empty()) names.pop_back();
  return names;
}

void check_same_names(const Layout& layout, const Layout& first, const std::string& first_path) {
  const auto ours = named_part(layout.names);
  const auto theirs = named_part(first.names);
  const auto [a, b] = std::mismatch(ours.begin(), ours.end(), theirs.begin(), theirs.end());
  if (a != ours.end() && b != theirs.end()) {
    fail("column {} is {}, but in {} it is {}", a - ours.begin() + 1, in_quotes(*a), first_path,
         in_quotes(*b));
  }
  if (ours.size() != theirs.size() || layout.names.size() != first.names.size()) {
    fail("has {}, but {} has {}", format_count(layout.names.size(), "column"), first_path,
         first.names.size());
  }
}

void survey_rows(const std::string& path, const Options& options, Survey& survey, Progress& progress,
                 std::vector<std::string>& notes) {
  File& file = survey.files.at(path);
  const Layout& layout = file.layout;
  QuotingHabit quoting;
  for (std::size_t i = 0; i < layout.names.size(); ++i)
    quoting.observe({layout.names[i], layout.quoted_names[i]});

  Blocks blocks(path, options, layout);
  const auto place_of = [&](std::size_t row) {
    return fmt::format("{}: line {}", path, blocks.line_of(row));
  };
  std::uint64_t rows = 0;
  std::uint64_t blank_rows = 0;
  while (blocks.next()) {
    for_each_column(survey.columns.size(), [&](int i) {
      const std::vector<Cell> cells = blocks.column(i);
      survey.columns[i].survey.add(cells, place_of);
      for (const Cell& cell : cells) quoting.observe(cell);
    });
    const std::vector<bool> blank = blocks.blank_rows();
    blank_rows += std::count(blank.begin(), blank.end(), true);
    progress.update("choosing column types", rows += blocks.rows());
  }
  file.deliberate_quoting = quoting.deliberate();
  survey.deliberate_quoting = survey.deliberate_quoting && (quoting.deliberate() || rows == blank_rows);
  survey.semicolons = survey.semicolons || layout.delimiter == ';';
  survey.only_commas = survey.only_commas && layout.delimiter == ',';

  if (layout.has_title) {
    notes.push_back(fmt::format(
        "{}: took line {} as the header and skipped what is above it; --header-line overrules that", path,
        layout.first_line));
  }
  if (blocks.file().guessed_windows_1252()) {
    notes.push_back(path + ": is not UTF-8, and was read as Windows-1252; --encoding overrules that");
  }
  if (blank_rows > 0 && !file.deliberate_quoting && !options.keep_blank_rows) {
    notes.push_back(fmt::format("{}: skipped {}; --keep-blank-rows reads them as nulls", path,
                                format_count(blank_rows, "blank row")));
  }
}

// Names the nameless columns, and drops those at the end that are empty too.
void settle_names(std::vector<Column>& columns) {
  while (columns.size() > 1 && columns.back().name.empty() && columns.back().survey.empty())
    columns.pop_back();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].name.empty()) columns[i].name = fmt::format("column{}", i + 1);
  }
}

bool is_declared_text(const Column& column, const Survey& survey, const Options& options) {
  return (survey.deliberate_quoting && column.survey.all_quoted()) ||
         std::count(options.text_columns.begin(), options.text_columns.end(), column.name) > 0;
}

// One mark serves the whole table, so that a column of 1,5 settles a column of 1.234.
char choose_decimal_mark(const Survey& survey, const Options& options, std::vector<std::string>& notes) {
  if (options.decimal_mark) return *options.decimal_mark;
  bool points = false;
  bool commas = false;
  for (const Column& column : survey.columns) {
    if (is_declared_text(column, survey, options)) continue;
    points = points || column.survey.decimal_mark() == '.';
    commas = commas || column.survey.decimal_mark() == ',';
  }
  if (points != commas) return points ? '.' : ',';
  // A file with commas between its fields is unlikely to have them in its numbers.
  bool needs_note = !survey.only_commas;
  for (const Column& column : survey.columns) {
    const std::optional<Example> example = column.survey.ambiguous_number();
    if (!example || is_declared_text(column, survey, options)) continue;
    // 1.234 is in doubt only where something hints at decimal commas.
    if (commas || survey.semicolons || example->text.find(',') != std::string::npos) {
      fail("{}: {} in column {} could have decimals or thousands; pass --decimal-mark . or --decimal-mark ,",
           example->place, example->text, in_quotes(column.name));
    }
    if (std::exchange(needs_note, false)) {
      notes.push_back(
          fmt::format("{}: {} in column {} was read as having decimals; --decimal-mark , reads thousands",
                      example->place, example->text, in_quotes(column.name)));
    }
  }
  return commas && survey.semicolons ? ',' : '.';
}

SchemaPtr choose_schema(const Survey& survey, const Options& options, char decimal_mark,
                        std::vector<std::string>& notes) {
  arrow::FieldVector fields;
  for (const Column& column : survey.columns) {
    const bool declared = is_declared_text(column, survey, options);
    fields.push_back(arrow::field(column.name, declared ? arrow::utf8() : column.survey.type(decimal_mark)));
    if (declared) continue;
    if (fields.back()->type()->id() == arrow::Type::STRING) {
      if (const std::string reason = column.survey.reason_for_text(decimal_mark); !reason.empty())
        notes.push_back(fmt::format("column {} is kept as text: {}", in_quotes(column.name), reason));
    } else if (const std::optional<Example> code = column.survey.possible_code(decimal_mark)) {
      notes.push_back(
          fmt::format("{}: {} in column {} was read as a number; if it is a code, --text keeps it",
                      code->place, code->text, in_quotes(column.name)));
    }
  }
  return arrow::schema(fields);
}

BatchPtr convert_block(const Blocks& blocks, const SchemaPtr& schema, char decimal_mark,
                       bool keep_blank_rows) {
  const std::vector<bool> skipped = keep_blank_rows ? std::vector<bool>(blocks.rows()) : blocks.blank_rows();
  const auto rows = std::count(skipped.begin(), skipped.end(), false);
  arrow::ArrayVector arrays(schema->num_fields());
  for_each_column(arrays.size(), [&](int i) {
    std::vector<Cell> cells = blocks.column(i);
    std::size_t kept = 0;
    for (std::size_t row = 0; row < cells.size(); ++row) {
      if (!skipped[row]) cells[kept++] = cells[row];
    }
    cells.resize(kept);
    arrays[i] = convert(cells, schema->field(i)->type(), decimal_mark);
  });
  return arrow::RecordBatch::Make(schema, rows, arrays);
}

}  // namespace

std::function<BatchSource(const std::string&)> survey_files(const std::vector<std::string>& paths,
                                                            const Options& options, Progress& progress,
                                                            std::vector<std::string>& notes) {
  if (paths.empty()) return nullptr;
  Survey survey;
  for (const std::string& path : paths) {
    at_place(path, [&] {
      const Layout& layout = survey.files[path].layout = detect_layout(path, options);
      check_same_names(layout, survey.files[paths[0]].layout, paths[0]);
    });
  }
  for (const std::string& name : survey.files[paths[0]].layout.names) survey.columns.push_back({name});
  for (const std::string& path : paths)
    at_place(path, [&] { survey_rows(path, options, survey, progress, notes); });

  settle_names(survey.columns);
  const char decimal_mark = choose_decimal_mark(survey, options, notes);
  const SchemaPtr schema = choose_schema(survey, options, decimal_mark, notes);
  for (const std::string& name : options.text_columns) {
    if (schema->GetAllFieldIndices(name).empty())
      fail("{}: --text: no column is named {}", paths[0], in_quotes(name));
  }

  return [=, files = std::move(survey.files)](const std::string& path) -> BatchSource {
    const File& file = files.at(path);
    const auto blocks = std::make_shared<Blocks>(path, options, file.layout);
    const bool keep_blank_rows = options.keep_blank_rows || file.deliberate_quoting;
    return {schema, [=] {
              return blocks->next() ? convert_block(*blocks, schema, decimal_mark, keep_blank_rows) : nullptr;
            }};
  };
}

}  // namespace zipflow::cli::csv
