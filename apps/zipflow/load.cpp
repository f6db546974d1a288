// `zipflow load`: decodes a table on a device, or transfers one that was never packed, and reports what that
// took. Starting the device, reading or pinning, and verifying are timed apart from the loads.
#include <algorithm>
#include <optional>

#include "commands.hpp"
#include "json.hpp"
#include "parquet_table.hpp"
#include "process.hpp"
#include "text.hpp"
#include "timeline.hpp"
#include "unpacked.hpp"
#include "verify.hpp"

namespace zipflow::cli {
namespace {

struct TimedLoad {
  std::uint64_t rows = 0;
  std::uint64_t batches = 0;
  std::uint64_t stored_bytes = 0;
  std::uint64_t decoded_bytes = 0;
  double ms = 0;

  // Before the batch is freed.
  void count(const Batch& batch, const Stopwatch& stopwatch) {
    rows += batch.rows();
    batches += 1;
    count_bytes(batch, stopwatch);
  }
  void count_bytes(const Batch& batch, const Stopwatch& stopwatch) {
    stored_bytes += batch.stored_bytes();
    decoded_bytes += batch.bytes();
    ms = 1000 * stopwatch.seconds();
  }
};

struct LoadReport {
  Device device;
  std::string fallback;  // why `auto` chose the CPU
  double open_ms = 0;
  std::optional<double> pin_ms;
  std::optional<double> read_ms;
  TimedLoad first;
  std::optional<double> median_ms;
  std::optional<double> verify_ms;
  std::shared_ptr<Trace> trace;  // of the last load
  std::vector<std::string> notes;
  std::vector<ColumnPath> columns;  // of Parquet
};

template <class Work>
double time_ms(Work&& work) {
  const Stopwatch stopwatch;
  work();
  return 1000 * stopwatch.seconds();
}

TimedLoad load_once(const Table& table, const LoadOptions& options) {
  const Stopwatch stopwatch;
  TimedLoad load;
  if (options.memory_limit == 0) {
    load.count(table.load(options), stopwatch);
  } else {
    BatchReader reader = table.batches(options);
    while (const std::optional<Batch> batch = reader.next()) load.count(*batch, stopwatch);
  }
  return load;
}

TimedLoad load_once(const UnpackedTable& table, const LoadOptions& options) {
  const Stopwatch stopwatch;
  TimedLoad load;
  load.count(table.transfer(options), stopwatch);
  return load;
}

TimedLoad load_once(const ParquetTable& table, const LoadOptions& options) {
  const Stopwatch stopwatch;
  TimedLoad load;
  table.load(options, [&](const ParquetBatch& batch) {
    load.count(batch.direct, stopwatch);
    if (batch.live) load.count_bytes(*batch.live, stopwatch);
  });
  return load;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// The repeats are not traced, so one more load follows them.
template <class AnyTable>
void time_loads(const AnyTable& table, const LoadArguments& arguments, LoadReport& report) {
  LoadOptions options = arguments.options;
  options.device = report.device;
  const auto traced = [&] {
    LoadOptions with_trace = options;
    with_trace.trace = report.trace = std::make_shared<Trace>();
    return load_once(table, with_trace);
  };
  report.first = traced();
  std::vector<double> repeats(arguments.repeat);
  for (double& ms : repeats) ms = load_once(table, options).ms;
  if (!repeats.empty()) {
    report.median_ms = median(repeats);
    traced();
  }
  if (arguments.verify) report.verify_ms = time_ms([&] { verify_load(table, options); });
}

void measure(const LoadArguments& arguments, LoadReport& report) {
  std::optional<Table> table;
  report.open_ms = time_ms([&] {
    if (arguments.path != Path::live) table = open_table(arguments.input, arguments.more_inputs);
    report.device = arguments.options.device.resolve();
  });
  if (arguments.options.device.kind == Device::Kind::automatic && report.device.kind == Device::Kind::cpu) {
    report.fallback = diagnose().problem;
  }
  if (table) {
    if (arguments.pin) report.pin_ms = time_ms([&] { table = table->pin(report.device); });
    if (table->files().empty()) return time_loads(*table, arguments, report);
    const ParquetTable parquet(*table, arguments.options);
    report.columns = parquet.columns();
    return time_loads(parquet, arguments, report);
  }
  std::optional<UnpackedTable> unpacked;
  report.read_ms = time_ms([&] { unpacked.emplace(arguments, report.notes); });
  time_loads(*unpacked, arguments, report);
}

void measure_or_leave_trace(const LoadArguments& arguments, const TimelineFile& timeline,
                            LoadReport& report) {
  try {
    measure(arguments, report);
  } catch (const Error& failure) {
    timeline.write_after(failure, report.trace);
    throw;
  }
}

double gb_per_s(std::uint64_t bytes, double ms) { return ratio(bytes / 1e6, ms); }

std::size_t count_live(const std::vector<ColumnPath>& columns) {
  return std::ranges::count_if(columns, [](const ColumnPath& column) { return !column.obstacle.empty(); });
}

const char* path_name(const LoadArguments& arguments, const LoadReport& report) {
  if (report.columns.empty())
    return arguments.path == Path::packed ? "packed" : arguments.path == Path::live ? "live" : "direct";
  const std::size_t live = count_live(report.columns);
  return live == 0 ? "direct" : live == report.columns.size() ? "live" : "mixed";
}

Json column_paths(const std::vector<ColumnPath>& columns) {
  Json paths = Json::array();
  for (const ColumnPath& column : columns) {
    paths.push_back({{"name", column.name},
                     {"path", column.obstacle.empty() ? "direct" : "live"},
                     {"reason", text_or_null(column.obstacle)}});
  }
  return paths;
}

std::vector<std::vector<std::string>> path_rows(const LoadArguments& arguments, const LoadReport& report) {
  if (arguments.path == Path::live) return {{"path", "not packed, so read with Arrow and transferred live"}};
  std::vector<std::vector<std::string>> rows;
  if (const std::size_t direct = report.columns.size() - count_live(report.columns))
    rows.push_back({"path", format_count(direct, "column") + " decoded straight from Parquet's pages"});
  for (const ColumnPath& column : report.columns) {
    if (column.obstacle.empty()) continue;
    rows.push_back(
        {rows.empty() ? "path" : "", fmt::format("{} read with Arrow and transferred live, since {}",
                                                 in_quotes(column.name), column.obstacle)});
  }
  return rows;
}

const char* what_was_verified(const LoadArguments& arguments, const LoadReport& report) {
  if (!report.columns.empty()) return "valid Arrow, the same bits as Arrow's reader gives";
  if (arguments.path == Path::live) return "valid Arrow, the same bits as were read";
  return report.device.kind == Device::Kind::cuda ? "valid Arrow, the same bits as on the CPU"
                                                  : "valid Arrow";
}

void print_report_json(const LoadArguments& arguments, const LoadReport& report) {
  const auto or_null = [](std::optional<double> ms) { return ms ? Json(*ms) : Json(); };
  const double ms = report.median_ms.value_or(report.first.ms);
  print_json({{"file", arguments.input},
              {"path", path_name(arguments, report)},
              {"columns", arguments.path == Path::parquet ? column_paths(report.columns) : Json()},
              {"device", report.device.name()},
              {"fallback", text_or_null(report.fallback)},
              {"rows", report.first.rows},
              {"batches", report.first.batches},
              {"stored_bytes", report.first.stored_bytes},
              {"decoded_bytes", report.first.decoded_bytes},
              {"open_ms", report.open_ms},
              {"pin_ms", or_null(report.pin_ms)},
              {"read_ms", or_null(report.read_ms)},
              {"first_ms", report.first.ms},
              {"repeats", arguments.repeat},
              {"median_ms", or_null(report.median_ms)},
              {"stored_gb_per_s", gb_per_s(report.first.stored_bytes, ms)},
              {"decoded_gb_per_s", gb_per_s(report.first.decoded_bytes, ms)},
              {"verified", arguments.verify},
              {"verify_ms", or_null(report.verify_ms)},
              {"bottleneck", report.trace->bottleneck()},
              {"trace", text_or_null(arguments.trace.value_or(""))}});
}

void print_report(const LoadArguments& arguments, const LoadReport& report) {
  const TimedLoad& first = report.first;
  const bool is_pinned = report.device.kind == Device::Kind::cuda && arguments.path == Path::packed;
  const char* stored = arguments.path == Path::live ? "sent" : "stored";
  const auto speed = [&](double ms) {
    return fmt::format("{:.2f} ms, {:.2f} GB/s decoded, {:.2f} GB/s {}", ms,
                       gb_per_s(first.decoded_bytes, ms), gb_per_s(first.stored_bytes, ms), stored);
  };
  std::vector<std::vector<std::string>> rows{
      {"device", report.device.name() + (report.fallback.empty() ? "" : " (" + report.fallback + ")")},
      {"rows", format_count(first.rows)},
      {stored, format_bytes(first.stored_bytes)},
      {"decoded", fmt::format("{} ({:.2f} times as much)", format_bytes(first.decoded_bytes),
                              ratio(first.decoded_bytes, first.stored_bytes))}};
  std::ranges::copy(path_rows(arguments, report), std::inserter(rows, rows.begin()));
  if (arguments.options.memory_limit != 0) rows.push_back({"batches", format_count(first.batches)});
  rows.push_back({"open", fmt::format("{:.2f} ms", report.open_ms)});
  if (report.pin_ms) {
    rows.push_back({is_pinned                ? "pin and check"
                    : report.columns.empty() ? "read and check"
                                             : "read",
                    fmt::format("{:.2f} ms", *report.pin_ms)});
  }
  if (report.read_ms) rows.push_back({"read", fmt::format("{:.2f} ms", *report.read_ms)});
  rows.push_back({"first load", speed(first.ms)});
  if (report.median_ms)
    rows.push_back({fmt::format("median of {}", arguments.repeat), speed(*report.median_ms)});
  if (arguments.verify) rows.push_back({"verified", what_was_verified(arguments, report)});
  if (arguments.trace) rows.push_back({"trace", *arguments.trace});
  fmt::print("{}{}\n", format_table(rows, "<<"), report.trace->bottleneck());
}

}  // namespace

void run_load(const LoadArguments& arguments) {
  std::vector<std::string> inputs = arguments.more_inputs;
  inputs.push_back(arguments.input);
  const TimelineFile timeline(arguments.trace, inputs, arguments.overwrite);
  LoadReport report;
  at_place(arguments.input, [&] { measure_or_leave_trace(arguments, timeline, report); });
  timeline.write(report.trace);
  print_notes(report.notes);
  if (arguments.json) return print_report_json(arguments, report);
  print_report(arguments, report);
}

}  // namespace zipflow::cli
