// Reading CSV files as record batches.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "arrow_bridge.hpp"
#include "csv/options.hpp"
#include "process.hpp"

namespace zipflow::cli::csv {

// Reads all of `paths` once to choose the column types that they share, and returns the function that opens
// one of them for its rows. `notes` receives a line for each guess that a user might want to overrule.
std::function<BatchSource(const std::string&)> survey_files(const std::vector<std::string>& paths,
                                                            const Options& options, Progress& progress,
                                                            std::vector<std::string>& notes);

}  // namespace zipflow::cli::csv
