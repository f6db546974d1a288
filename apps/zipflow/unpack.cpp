// `zipflow unpack`: writes a packed table as Parquet, Arrow IPC or CSV, a row group at a time.
#include "commands.hpp"
#include "output.hpp"

namespace zipflow::cli {
namespace {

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
  const auto next = [&]() -> BatchPtr {
    progress.update("unpacking", rows);
    const std::optional<Batch> batch = reader.next();
    if (!batch) return nullptr;
    rows += batch->rows();
    return import_batch(*batch, loaded_schema);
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
