// Writing record batches to a file that appears whole or not at all, or to standard output.
#pragma once

#include <optional>
#include <string>

#include "arrow_bridge.hpp"
#include "process.hpp"
#include "zipflow/pack.hpp"

namespace zipflow::cli {

enum class OutputFormat { parquet, ipc, csv };

// By the name's extension. Empty for any other, .zf too.
std::optional<OutputFormat> output_format(const std::string& path);

// These defer interrupts. A failure names `input`, where the batches come from, unless it is the output's.
void write_file(const BatchSource& source, const std::string& input, const std::string& output,
                OutputFormat format, bool overwrite, std::vector<std::string>& notes);
PackProgress write_packed(const BatchSource& source, const std::string& input, const std::string& output,
                          const PackOptions& options);
Table pack_in_memory(const BatchSource& source, const std::string& input, unsigned threads);

// Ends early, and well, if the pipe's reader has gone.
void print_csv(const BatchSource& source, const std::string& input, std::vector<std::string>& notes);

// The line that reports a file that has been written.
void print_written(const std::string& output, std::uint64_t rows, const Stopwatch& stopwatch);

}  // namespace zipflow::cli
