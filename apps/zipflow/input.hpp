// Reading the files that `pack` is given as one stream of record batches.
#pragma once

#include <string>
#include <vector>

#include "arrow_bridge.hpp"
#include "csv/options.hpp"
#include "process.hpp"

namespace zipflow::cli {

// The rows of `paths` in order, with the first file's metadata. All schemas are compared before a row is
// given out. `notes` receives a line for each guess that reading CSV took.
BatchSource open_inputs(const std::vector<std::string>& paths, const csv::Options& csv_options,
                        unsigned threads, Progress& progress, std::vector<std::string>& notes);

}  // namespace zipflow::cli
