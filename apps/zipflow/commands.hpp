// The subcommands and their arguments. Each prints its result, and throws if it fails.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "input.hpp"
#include "zipflow/pack.hpp"
#include "zipflow/scan.hpp"

namespace zipflow::cli {

struct PackArguments {
  std::vector<std::string> inputs;
  std::string output;
  PackOptions options;
  bool measures_speeds = false;
  csv::Options csv;
};

struct UnpackArguments {
  std::string input;
  std::string output;
  LoadOptions options;
  bool overwrite = false;
};

struct InspectArguments {
  std::string input;
  std::optional<std::vector<std::string>> columns;
  std::size_t row_group = 0;
  bool json = false;
  bool stages = false;
  bool source = false;
};

struct LoadArguments {
  std::string input;
  std::vector<std::string> more_inputs;  // of Parquet
  LoadOptions options;
  csv::Options csv;
  Path path = Path::packed;
  std::optional<std::string> trace;
  bool overwrite = false;
  unsigned repeat = 0;
  bool pin = false;
  bool verify = false;
  bool json = false;
};

struct ScanArguments {
  std::string input;
  std::vector<std::string> more_inputs;  // of Parquet
  std::optional<std::string> output;
  Query query;
  std::map<std::string, std::string> key_files;  // by the keys' name
  csv::Options csv;                              // for those files, and for the input
  LoadOptions options;
  std::optional<std::string> trace;
  bool overwrite = false;
  bool pin = false;
};

struct TuneArguments {
  std::vector<std::string> inputs;
  LoadOptions options;
  bool json = false;
};

void run_pack(const PackArguments& arguments);
void run_unpack(const UnpackArguments& arguments);
void run_inspect(const InspectArguments& arguments);
void run_load(const LoadArguments& arguments);
void run_scan(const ScanArguments& arguments);
void run_tune(const TuneArguments& arguments);
void run_doctor(bool json);

}  // namespace zipflow::cli
