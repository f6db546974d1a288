// Writes records as JSON lines and as rows of a table.
#include "report.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace zipflow::bench {
namespace {

double bits_per_row(std::uint64_t bytes, std::uint64_t rows) { return rows == 0 ? 0 : 8.0 * bytes / rows; }

}  // namespace

Report::Report(const std::filesystem::path& json, bool append) : path_(json) {
  if (json.empty()) return;
  json_.open(json, append ? std::ios::app : std::ios::out);
  if (!json_) throw std::runtime_error("cannot write " + json.string());
}

void Report::add(const Label& label, const std::function<Result()>& measure) {
  Record record{label};
  try {
    record.result = measure();
  } catch (const std::exception& error) {
    log(fmt::format("FAILED {} {} {}: {}", label.suite, label.name, label.subject, error.what()));
    ++failures_;
    return;
  }
  if (!record.result.verified) ++failures_;
  if (json_.is_open()) write_json(record);
  print_row(record);
  records_.push_back(std::move(record));
}

void Report::write_json(const Record& record) {
  const auto& [label, result] = record;
  nlohmann::ordered_json line;
  line["suite"] = label.suite;
  line["case"] = label.name;
  line["subject"] = label.subject;
  line["median_ms"] = result.timing.median_ms;
  line["raw_bytes"] = result.raw_bytes;
  line["stored_bytes"] = result.stored_bytes;
  line["verified"] = result.verified;
  line["gpu"] = context_.gpu;
  line["scale"] = context_.scale;
  line["rows"] = context_.rows;
  line["runs"] = result.timing.runs;
  line["min_ms"] = result.timing.min_ms;
  line["max_ms"] = result.timing.max_ms;
  line["gb_per_s"] = result.gb_per_s();
  line["bits_per_row"] = bits_per_row(result.stored_bytes, context_.rows);
  for (const auto& field : result.fields) {
    std::visit([&](const auto& value) { line[field.first] = value; }, field.second);
  }
  json_ << line << '\n' << std::flush;
  if (!json_) throw std::runtime_error("cannot write " + path_.string());
}

void Report::print_row(const Record& record) const {
  const auto& [label, result] = record;
  if (records_.empty()) {
    fmt::print("{:10}{:41}{:21}{:>10}{:>9}{:>9}\n", "suite", "case", "subject", "ms", "GB/s", "bits/row");
  }
  fmt::print("{:10}{:41}{:21}{:10.3f}{:9.2f}{:9.2f}{}\n", label.suite, label.name, label.subject,
             result.timing.median_ms, result.gb_per_s(), bits_per_row(result.stored_bytes, context_.rows),
             result.verified ? "" : "  WRONG OUTPUT");
  std::fflush(stdout);
}

}  // namespace zipflow::bench
