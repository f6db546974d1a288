// The command's CSV reader and writer. An input is a byte of switches, and then a file.
// What the first pass takes must convert, keep every digit, and come back from the writer's text.
#include <arrow/api.h>
#include <arrow/io/memory.h>
#include <arrow/util/thread_pool.h>

#include "csv/reader.hpp"
#include "csv/writer.hpp"
#include "fuzz/target.hpp"

namespace zipflow::testing::fuzz {
namespace {

using Rows = std::shared_ptr<arrow::Table>;

// Null if the first pass refuses the file.
Rows read_csv(const std::string& name, Input text, const cli::csv::Options& options) {
  static const TemporaryFolder folder;
  const std::string path = folder.write(name, to_packed(text));
  cli::Progress progress;
  Texts notes;
  std::function<cli::BatchSource(const std::string&)> open;
  try {
    open = cli::csv::survey_files({path}, options, progress, notes);
  } catch (const std::runtime_error&) {
    return nullptr;
  }
  const cli::BatchSource source = open(path);
  arrow::RecordBatchVector batches;
  while (const cli::BatchPtr batch = source.next()) batches.push_back(batch);
  const Rows rows = cli::unwrap(arrow::Table::FromRecordBatches(source.schema, batches));
  cli::check(rows->ValidateFull());
  return rows;
}

Block written(const Rows& rows, Texts& notes) {
  arrow::TableBatchReader batches(rows);
  const auto output = cli::unwrap(arrow::io::BufferOutputStream::Create());
  cli::csv::write({rows->schema(), [&] { return cli::unwrap(batches.Next()); }}, output, notes);
  return to_block(std::string_view(*cli::unwrap(output->Finish())));
}

// Without the exponent, and the zeros at both ends.
std::string digits_of(const std::string& number) {
  std::string digits = number.substr(0, number.find_first_of("eE"));
  std::erase_if(digits, [](char letter) { return letter < '0' || letter > '9'; });
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits.erase(0, digits.find_first_not_of('0'));
}

bool has_digits(const arrow::Scalar& number, const std::string& digits) {
  if (number.type->id() != arrow::Type::DOUBLE) return digits_of(number.ToString()) == digits;
  const double value = static_cast<const arrow::DoubleScalar&>(number).value;
  const int decimals = std::max(0, static_cast<int>(digits.size()) - 1);
  return digits_of(fmt::format("{}", value)) == digits ||
         digits_of(fmt::format("{:.{}e}", value, decimals)) == digits;
}

void require_digits(const arrow::ChunkedArray& numbers, const arrow::ChunkedArray& texts) {
  for (i64 row = 0; row < numbers.length(); ++row) {
    const auto number = cli::unwrap(numbers.GetScalar(row));
    const std::string digits = digits_of(cli::unwrap(texts.GetScalar(row))->ToString());
    require(number->is_valid ? has_digits(*number, digits) : digits.empty(), "a number keeps its digits");
  }
}

// The text cannot tell a type where there is no value, nor a decimal's precision.
void require_same(const arrow::ChunkedArray& column, const arrow::ChunkedArray& again) {
  require(column.null_count() == again.null_count(), "nulls come back");
  if (column.null_count() == column.length()) return;
  if (arrow::is_decimal(column.type()->id())) return require_digits(again, column);
  require(column.Equals(again, arrow::EqualOptions().nans_equal(true)), "values come back");
}

cli::csv::Options options_of(u64 switches) {
  cli::csv::Options options{.keep_blank_rows = (switches & 4) != 0};
  if ((switches & 8) != 0) options.delimiter = (switches & 1) != 0 ? ' ' : ';';
  if ((switches & 16) != 0) options.decimal_mark = (switches & 1) != 0 ? '.' : ',';
  if ((switches & 32) != 0) options.encoding = "SHIFT_JIS";
  if (switches >= 64) options.header_line = switches / 64 - 1;
  return options;
}

bool run_csv(Input input, Device) {
  cli::check(arrow::SetCpuThreadPoolCapacity(1));
  Settings settings(input);
  const u64 switches = settings.take(1);
  const std::string name = std::array{"a.csv", "b.csv", "a.tsv", "a.tbl"}[switches % 4];
  cli::csv::Options options = options_of(switches);
  const Rows rows = read_csv(name, settings.rest(), options);
  if (!rows) return false;

  options.text_columns = rows->ColumnNames();
  const Rows texts = read_csv(name, settings.rest(), options);
  require(texts && texts->num_rows() == rows->num_rows(), "the same rows can be read as text");
  // Many control characters would look binary, and nothing but nulls like blank rows.
  cli::csv::Options as_written{.encoding = "UTF-8", .keep_blank_rows = true};
  Texts notes;
  const Block text = written(rows, notes);
  for (const auto& field : rows->schema()->fields()) {
    if (!notes.empty() && notes.back().ends_with("--text") && arrow::is_string(*field->type()))
      as_written.text_columns.push_back(field->name());
  }
  const Rows again = read_csv("again.csv", text, as_written);
  require(again && again->ColumnNames() == rows->ColumnNames(), "the names come back");
  require(again->num_rows() == rows->num_rows(), "the rows come back");
  for (int i = 0; i < rows->num_columns(); ++i) {
    const arrow::ChunkedArray& column = *rows->column(i);
    if (arrow::is_numeric(*column.type()) || arrow::is_decimal(*column.type()))
      require_digits(column, *texts->column(i));
    require_same(column, *again->column(i));
  }
  return true;
}

Inputs csv_seeds() {
  using namespace std::string_literals;
  const Texts files{
      "id,price,note,ok\n1,2.5,\"a \"\"b\"\"\nc\",true\n-7,1e-3,,FALSE\nNA,nan,007,\n",
      "sep=;\r\nSales\r\n\r\nwhere;sum;\r\nK\xF6ln;1.234,5;\r\n;;\r\nBonn;\u22127,25;\r\n",
      "\uFEFFbig, wide, fine\n18446744073709551615, \"1,234,567\", 0.1234567890123456789012\n1, 5, 1E3\n",
      "day\tat\tzoned\ttime\r2024-02-29\t1969-12-31T23:59:59.5\t2024-01-31 10:30:00+01:00\t10:30:00.000001\r",
      "a|b\n$12.50|01/02/2024\n123456789012345678901234567890123456789012|\\N\n",
      "\"code\",\"n\"\n\"12\",3\n,\n\"\",4\n",
      "\377\376a\0,\0b\0\n\0001\0,\0\xE9\0\n\0"s};
  Inputs seeds;
  for (const std::string& file : files) {
    for (const u8 switches : {0, 4, 64, 128 + 17})
      seeds.push_back(concatenated({{switches}, to_block(file)}));
  }
  seeds.push_back(concatenated({{3}, to_block("1|\"x|2.50|\n2|y|3.00|\n")}));
  return seeds;
}

}  // namespace

Target csv_target() { return {"csv", csv_seeds, run_csv, false}; }

}  // namespace zipflow::testing::fuzz
