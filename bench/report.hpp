// Results: a JSON line and a table row for each, written as soon as it is known.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "timing.hpp"

namespace zipflow::bench {

using Fields = std::map<std::string, std::variant<std::uint64_t, double, std::string>>;

struct Label {
  std::string suite;
  std::string name;  // the case
  std::string subject;
  bool operator==(const Label&) const = default;
};

struct Result {
  Timing timing;
  std::uint64_t raw_bytes = 0;
  std::uint64_t stored_bytes = 0;
  bool verified = false;
  Fields fields;

  double gb_per_s() const { return raw_bytes / timing.median_ms / 1e6; }
};

struct Record {
  Label label;
  Result result;
};

// What the following records have in common.
struct Context {
  std::string gpu;
  double scale = 0;
  std::uint64_t rows = 0;
};

class Report {
 public:
  // With an empty path there is only the table.
  Report(const std::filesystem::path& json, bool append);

  void set_context(Context context) { context_ = std::move(context); }
  // Records what `measure` returns. If it throws, the failure is logged and the other subjects still run.
  void add(const Label& label, const std::function<Result()>& measure);

  const std::vector<Record>& records() const { return records_; }
  // How many subjects threw or gave a wrong output.
  unsigned failures() const { return failures_; }

 private:
  void write_json(const Record& record);
  void print_row(const Record& record) const;

  std::filesystem::path path_;
  std::ofstream json_;
  Context context_;
  std::vector<Record> records_;
  unsigned failures_ = 0;
};

// Prints the ratios between subjects, from verified records alone.
void print_summary(const std::vector<Record>& records);

}  // namespace zipflow::bench
