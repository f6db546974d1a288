// `zipflow load`: decodes a table on a device and reports what that took. Starting the device, pinning and
// verifying are timed apart from the loads.
#include <algorithm>
#include <optional>

#include "commands.hpp"
#include "json.hpp"
#include "process.hpp"
#include "text.hpp"
#include "verify.hpp"

namespace zipflow::cli {
namespace {

struct TimedLoad {
  std::uint64_t rows = 0;
  std::uint64_t batches = 0;
  std::uint64_t stored_bytes = 0;
  std::uint64_t decoded_bytes = 0;
  double ms = 0;
};

struct LoadReport {
  Device device;
  std::string fallback;  // why `auto` chose the CPU
  double open_ms = 0;
  std::optional<double> pin_ms;
  TimedLoad first;
  std::optional<double> median_ms;
  std::optional<double> verify_ms;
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
  const auto count = [&](const Batch& batch) {
    load.rows += batch.rows();
    load.batches += 1;
    load.stored_bytes += batch.stored_bytes();
    load.decoded_bytes += batch.bytes();
    load.ms = 1000 * stopwatch.seconds();  // before the last batch is freed
  };
  if (options.memory_limit == 0) {
    count(table.load(options));
  } else {
    BatchReader reader = table.batches(options);
    while (const std::optional<Batch> batch = reader.next()) count(*batch);
  }
  return load;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

LoadReport measure(const LoadArguments& arguments) {
  LoadReport report;
  const Stopwatch opening;
  Table table = Table::open(arguments.input);
  LoadOptions options = arguments.options;
  report.device = options.device = options.device.resolve();
  report.open_ms = 1000 * opening.seconds();
  if (arguments.options.device.kind == Device::Kind::automatic && report.device.kind == Device::Kind::cpu) {
    report.fallback = diagnose().problem;
  }

  if (arguments.pin) report.pin_ms = time_ms([&] { table = table.pin(report.device); });
  report.first = load_once(table, options);
  std::vector<double> repeats(arguments.repeat);
  for (double& ms : repeats) ms = load_once(table, options).ms;
  if (!repeats.empty()) report.median_ms = median(repeats);
  if (arguments.verify) report.verify_ms = time_ms([&] { verify_load(table, options); });
  return report;
}

double gb_per_s(std::uint64_t bytes, double ms) { return ratio(bytes / 1e6, ms); }

void print_report_json(const LoadArguments& arguments, const LoadReport& report) {
  const auto or_null = [](std::optional<double> ms) { return ms ? Json(*ms) : Json(); };
  const double ms = report.median_ms.value_or(report.first.ms);
  print_json({{"file", arguments.input},
              {"device", report.device.name()},
              {"fallback", text_or_null(report.fallback)},
              {"rows", report.first.rows},
              {"batches", report.first.batches},
              {"stored_bytes", report.first.stored_bytes},
              {"decoded_bytes", report.first.decoded_bytes},
              {"open_ms", report.open_ms},
              {"pin_ms", or_null(report.pin_ms)},
              {"first_ms", report.first.ms},
              {"repeats", arguments.repeat},
              {"median_ms", or_null(report.median_ms)},
              {"stored_gb_per_s", gb_per_s(report.first.stored_bytes, ms)},
              {"decoded_gb_per_s", gb_per_s(report.first.decoded_bytes, ms)},
              {"verified", arguments.verify},
              {"verify_ms", or_null(report.verify_ms)}});
}

void print_report(const LoadArguments& arguments, const LoadReport& report) {
  const TimedLoad& first = report.first;
  const bool on_gpu = report.device.kind == Device::Kind::cuda;
  const auto speed = [&](double ms) {
    return fmt::format("{:.2f} ms, {:.2f} GB/s decoded, {:.2f} GB/s stored", ms,
                       gb_per_s(first.decoded_bytes, ms), gb_per_s(first.stored_bytes, ms));
  };
  std::vector<std::vector<std::string>> rows{
      {"device", report.device.name() + (report.fallback.empty() ? "" : " (" + report.fallback + ")")},
      {"rows", format_count(first.rows)},
      {"stored", format_bytes(first.stored_bytes)},
      {"decoded", fmt::format("{} ({:.2f} times as much)", format_bytes(first.decoded_bytes),
                              ratio(first.decoded_bytes, first.stored_bytes))}};
  if (arguments.options.memory_limit != 0) rows.push_back({"batches", format_count(first.batches)});
  rows.push_back({"open", fmt::format("{:.2f} ms", report.open_ms)});
  if (report.pin_ms) {
    rows.push_back({on_gpu ? "pin and check" : "read and check", fmt::format("{:.2f} ms", *report.pin_ms)});
  }
  rows.push_back({"first load", speed(first.ms)});
  if (report.median_ms)
    rows.push_back({fmt::format("median of {}", arguments.repeat), speed(*report.median_ms)});
  if (arguments.verify)
    rows.push_back({"verified", on_gpu ? "valid Arrow, the same bits as on the CPU" : "valid Arrow"});
  fmt::print("{}", format_table(rows, "<<"));
}

}  // namespace

void run_load(const LoadArguments& arguments) {
  const LoadReport report = at_place(arguments.input, [&] { return measure(arguments); });
  if (arguments.json) return print_report_json(arguments, report);
  print_report(arguments, report);
}

}  // namespace zipflow::cli
