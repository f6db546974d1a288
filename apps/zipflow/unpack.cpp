// `zipflow unpack`: writes a packed table as Parquet, Arrow IPC or CSV, a row group at a time.
#include <arrow/array/data.h>

#include "commands.hpp"
#include "output.hpp"

namespace zipflow::cli {
namespace {

// Arrow's IPC writer compares each batch's dictionaries with the last one's, unless they are the same
// objects.
class FirstDictionaries {
 public:
  void put_into(const arrow::RecordBatch& batch) {
    next_ = 0;
    for (const auto& column : batch.column_data()) put_into(*column);
  }

 private:
  void put_into(arrow::ArrayData& array) {
    for (const auto& child : array.child_data) put_into(*child);
    if (!array.dictionary) return;
    if (next_ == dictionaries_.size()) dictionaries_.push_back(array.dictionary);
    array.dictionary = dictionaries_[next_++];
  }

  arrow::ArrayDataVector dictionaries_;
  std::size_t next_ = 0;
};

// Returns the number of rows.
std::uint64_t unpack_table(const UnpackArguments& arguments, OutputFormat format,
                           std::vector<std::string>& notes) {
  LoadOptions options = arguments.options;
  options.device = Device::cpu();
  const Table table = Table::open(arguments.input);
  const SchemaPtr stored_schema = import_schema(table.batches(options));
  // Arrow's Parquet writer cannot take nested views. It takes offsets in their place, and still records the
  // stored types, so that they read back as views.
  options.views_as_offsets = format != OutputFormat::ipc;
  BatchReader reader = table.batches(options);
  const SchemaPtr loaded_schema = import_schema(reader);

  Progress progress;
  std::uint64_t rows = 0;
  const bool has_one_set = table.files().empty();  // each row group of Parquet has its own
  FirstDictionaries dictionaries;
  const auto next = [&]() -> BatchPtr {
    progress.update("unpacking", rows);
    const std::optional<Batch> batch = reader.next();
    if (!batch) return nullptr;
    rows += batch->rows();
    BatchPtr imported = import_batch(*batch, loaded_schema);
    if (has_one_set) dictionaries.put_into(*imported);
    return imported;
  };
  write_file({stored_schema, next}, arguments.input, arguments.output, format, arguments.overwrite, notes);
  return rows;
}

}  // namespace

void run_unpack(const UnpackArguments& arguments) {
  const std::optional<OutputFormat> format = output_format(arguments.output);
  if (!format)
    throw UsageError(arguments.output + ": the output's name must end in .parquet, .arrow or .csv");
  check_output(arguments.output, {arguments.input}, arguments.overwrite);
  const Stopwatch stopwatch;
  std::vector<std::string> notes;
  const std::uint64_t rows = unpack_table(arguments, *format, notes);
  print_notes(notes);
  print_written(arguments.output, rows, stopwatch);
}

}  // namespace zipflow::cli
