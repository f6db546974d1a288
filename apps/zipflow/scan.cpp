// `zipflow scan`: runs a query inside the decoding, and writes its result a batch at a time.
#include <filesystem>
#include <utility>

#include "commands.hpp"
#include "input.hpp"
#include "keys.hpp"
#include "output.hpp"
#include "parquet_table.hpp"
#include "text.hpp"
#include "timeline.hpp"

namespace zipflow::cli {
namespace {

// Empty for a .zf table.
std::optional<OutputFormat> choose_format(const std::optional<std::string>& output) {
  if (!output) return OutputFormat::csv;
  const std::optional<OutputFormat> format = output_format(*output);
  if (!format && extension_of(*output) != ".zf")
    throw UsageError(*output + ": the output's name must end in .parquet, .arrow, .csv or .zf");
  return format;
}

std::vector<std::string> checked_inputs(const ScanArguments& arguments) {
  std::vector<std::string> inputs{arguments.input};
  inputs.insert(inputs.end(), arguments.more_inputs.begin(), arguments.more_inputs.end());
  for (const auto& [name, path] : arguments.key_files) inputs.push_back(path);
  if (!arguments.output) return inputs;
  check_output(*arguments.output, inputs, arguments.overwrite);
  const auto resolved = [](const std::string& path) {
    return weakly_canonical(std::filesystem::absolute(path));
  };
  if (arguments.trace && resolved(*arguments.trace) == resolved(*arguments.output))
    throw UsageError(*arguments.output + ": --trace and -o name the same file");
  return inputs;
}

bool has_word(std::string_view text, std::string_view word) {
  const auto is_in_word = [&](std::size_t i) {
    return i < text.size() && (std::isalnum(static_cast<unsigned char>(text[i])) != 0 || text[i] == '_');
  };
  for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if (!is_in_word(at - 1) && !is_in_word(at + word.size())) return true;
  }
  return false;
}

// The columns that the query may read; all of them if unset.
std::optional<std::vector<std::string>> named_columns(const Table& table, const Query& query) {
  const auto folded = [](std::string text) {
    std::erase(text, '"');
    return lowercase(text);
  };
  std::string items = "," + query.select + ",";
  std::erase_if(items, [](unsigned char letter) { return std::isspace(letter); });
  if (items.find(",*,") != std::string::npos || (items == ",," && query.group_by.empty()))
    return std::nullopt;
  const std::string text = folded(query.select + " " + query.where + " " + query.group_by);
  std::vector<std::string> names = table.column_names();
  std::erase_if(names, [&](const std::string& name) { return !has_word(text, folded(name)); });
  return names;
}

// What only Arrow can read is packed in memory first.
Table table_to_scan(const ScanArguments& arguments, LoadOptions& options, std::vector<std::string>& notes) {
  if (path_for(arguments.input, arguments.more_inputs) == Path::live) {
    Progress progress;
    return pack_in_memory(open_inputs({arguments.input}, arguments.csv, options.threads, progress, notes),
                          arguments.input, options.threads);
  }
  Table table = open_table(arguments.input, arguments.more_inputs);
  if (table.files().empty()) return table;
  const ParquetTable parquet(table, {.columns = named_columns(table, arguments.query),
                                     .row_groups = options.row_groups,
                                     .threads = options.threads});
  if (parquet.indices(true).empty()) return table;
  for (const ColumnPath& column : parquet.columns()) {
    if (!column.obstacle.empty())
      notes.push_back(
          fmt::format("column {} was read with Arrow, since {}", in_quotes(column.name), column.obstacle));
  }
  options.row_groups.reset();
  return pack_in_memory(at_place(arguments.input, [&] { return parquet.read(); }), arguments.input,
                        options.threads);
}

// The batches of a scan. The first is ready before anything is written, so most failures print no header.
class ScanResult {
 public:
  ScanResult(const Table& table, const Query& query, const LoadOptions& options, const TimelineFile& timeline)
      : timeline_(timeline),
        trace_(options.trace),
        reader_(step([&] { return scan_batches(table, query, options); })),
        schema_(import_schema(reader_)),
        first_(pull()) {}

  const SchemaPtr& schema() const { return schema_; }
  std::uint64_t rows() const { return rows_; }
  BatchPtr next() { return first_ ? std::exchange(first_, nullptr) : pull(); }

 private:
  template <class Work>
  auto step(const Work& work) const -> decltype(work()) {
    try {
      return work();
    } catch (const Error& failure) {
      throw_if_interrupted();
      if (failure.code() == ErrorCode::invalid_argument) throw UsageError(failure.what());
      timeline_.write_after(failure, trace_);
      throw;
    }
  }

  BatchPtr pull() {
    const std::optional<Batch> batch = step([&] { return reader_.next(); });
    if (!batch) return nullptr;
    rows_ += batch->rows();
    return import_batch(*batch, schema_);
  }

  const TimelineFile& timeline_;
  std::shared_ptr<Trace> trace_;
  std::uint64_t rows_ = 0;
  BatchReader reader_;
  SchemaPtr schema_;
  BatchPtr first_;
};

void write_result(ScanResult& result, const ScanArguments& arguments, std::optional<OutputFormat> format,
                  std::vector<std::string>& notes) {
  // With no progress, which a terminal would show among the rows.
  if (!arguments.output)
    return print_csv({result.schema(), [&] { return result.next(); }}, arguments.input, notes);
  Progress progress;
  const BatchSource source{result.schema(), [&] {
                             progress.update("scanning", result.rows());
                             return result.next();
                           }};
  if (format)
    return write_file(source, arguments.input, *arguments.output, *format, arguments.overwrite, notes);
  write_packed(source, arguments.input, *arguments.output,
               {.threads = arguments.options.threads, .overwrite = arguments.overwrite});
}

}  // namespace

void run_scan(const ScanArguments& arguments) {
  const std::optional<OutputFormat> format = choose_format(arguments.output);
  const TimelineFile timeline(arguments.trace, checked_inputs(arguments), arguments.overwrite);
  const Stopwatch stopwatch;
  LoadOptions options = arguments.options;
  std::vector<std::string> notes;
  Table table = table_to_scan(arguments, options, notes);

  options.device = at_place(arguments.input, [&] { return options.device.resolve(); });
  options.stop = interrupt_token();
  // Arrow's Parquet writer cannot take nested views, and CSV has no use for any.
  options.views_as_offsets |= format && format != OutputFormat::ipc;
  if (arguments.trace) options.trace = std::make_shared<Trace>();
  if (arguments.pin) table = table.pin(options.device);

  Query query = arguments.query;
  std::map<std::string, std::vector<std::int64_t>> keys;
  for (const auto& [name, path] : arguments.key_files) {
    const std::vector<std::int64_t>& values = keys[name] =
        read_keys(path, arguments.csv, options.threads, notes);
    query.keys[name] = {.data = values.data(), .count = values.size()};
  }

  ScanResult result(table, query, options, timeline);
  write_result(result, arguments, format, notes);
  timeline.write(options.trace);
  print_notes(notes);
  if (arguments.output) print_written(*arguments.output, result.rows(), stopwatch);
}

}  // namespace zipflow::cli
