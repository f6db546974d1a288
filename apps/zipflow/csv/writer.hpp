// Writing record batches as CSV that reads back as the same values.
#pragma once

#include <arrow/io/type_fwd.h>

#include "arrow_bridge.hpp"

namespace zipflow::cli::csv {

// Refuses nested and binary columns by name before it writes anything. Text that a spreadsheet would run is
// written as it is, with a note.
void write(const BatchSource& source, const std::shared_ptr<arrow::io::OutputStream>& output,
           std::vector<std::string>& notes);

}  // namespace zipflow::cli::csv
