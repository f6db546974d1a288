// Telling what kind of file an input is, and reading those that need Arrow as one stream of record batches.
#pragma once

#include <string>
#include <vector>

#include "arrow_bridge.hpp"
#include "csv/options.hpp"
#include "process.hpp"

namespace zipflow::cli {

// How a file reaches the device.
enum class Path { packed, parquet, live };

// Whether it is to be taken for a .zf table, as is all that is not a regular file.
bool is_packed(const std::string& path);
// A folder, or several files, can only be Parquet.
Path path_for(const std::string& input, const std::vector<std::string>& more_inputs);

// The rows of `paths` in order, with the first file's metadata. All schemas are compared before a row is
// given out. `notes` receives a line for each guess that reading CSV took.
BatchSource open_inputs(const std::vector<std::string>& paths, const csv::Options& csv_options,
                        unsigned threads, Progress& progress, std::vector<std::string>& notes);

}  // namespace zipflow::cli
