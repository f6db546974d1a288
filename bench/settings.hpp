// What the command line asked for.
#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "zipflow/pack.hpp"

namespace zipflow::bench {

// Bad usage that shows only once the data is known.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using Names = std::vector<std::string>;

inline bool contains(const Names& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

struct Settings {
  Names suites;
  Names tables;   // never empty
  Names columns;  // of lineitem, for `decode`; empty for all
  Names inputs;   // the cases of `codecs` and `plugins`, and the distributions of `encodings`; empty for all
  Names spills;   // the cases of `spill`, in full; never empty
  Names transfers;             // the cases of `live`, in full; empty for all
  Names queries;               // the cases of `tpch`; empty for all
  Names files;                 // the cases of `ingest`; empty for all
  Names commands;              // the cases of `zfzip`, or their starts; empty for all
  Names subjects;              // empty for all
  Names options;               // as they were given, each in one word
  std::filesystem::path json;  // empty for none
  bool append = false;
  std::optional<double> scale;
  std::filesystem::path data;
  std::filesystem::path source = "/usr/include";
  std::filesystem::path traces;  // for `live`; empty for none
  std::filesystem::path input;   // for `zfzip` and `recompile`; empty for a mix of the system's files
  std::string nvcomp_5;
  std::optional<Target> target;  // by default, what suits each suite
  bool independent = false;
  unsigned runs = 7;
  double seconds = 60;                  // of each stress test
  double timeout = 300;                 // of each case of `tpch`, in seconds
  std::vector<unsigned> threads;        // for `cpu` and `zfzip`; empty for powers of two up to the core count
  std::vector<unsigned> block_threads;  // beside the default
  int deflate_level = 5;

  bool runs_suite(std::string_view suite) const { return contains(suites, suite); }
  bool wants_case(std::string_view name) const { return inputs.empty() || contains(inputs, name); }
  bool wants(std::string_view subject) const { return subjects.empty() || contains(subjects, subject); }
};

}  // namespace zipflow::bench
