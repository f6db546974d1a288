// Reading the keys for `x IN $name` from a file.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "csv/options.hpp"

namespace zipflow::cli {

// The first column of a .zf table or of any file that `pack` reads. It must hold integers, and no null.
std::vector<std::int64_t> read_keys(const std::string& path, const csv::Options& csv_options,
                                    unsigned threads, std::vector<std::string>& notes);

}  // namespace zipflow::cli
