// The command line: gzip's flags, pigz's, and a few of our own.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "zipflow/streams.hpp"

namespace zfzip {

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Action { compress, decompress, test, list, help, version };
enum class Verbosity { quiet, normal, verbose };

struct Options {
  Action action = Action::compress;
  Verbosity verbosity = Verbosity::normal;
  zipflow::Codec codec = zipflow::Codec::gzip;
  zipflow::StreamOptions stream;
  bool to_standard_output = false;
  bool keep = false;
  bool force = false;
  bool recursive = false;
  bool synchronous = false;
  // Whether a gzip header's name and time are stored when compressing, and restored when not.
  bool uses_name = false;
  bool uses_time = false;
  std::string suffix;              // empty for the format's own
  std::vector<std::string> files;  // never empty; "-" is standard input

  bool compresses() const { return action == Action::compress; }
  bool only_reads() const { return action == Action::test || action == Action::list; }
  bool makes_files() const { return !to_standard_output && !only_reads(); }
};

// Throws `UsageError`.
Options parse_options(int count, char** arguments);

extern const char* const help_text;

}  // namespace zfzip
