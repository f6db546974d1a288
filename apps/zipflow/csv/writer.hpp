// Writing record batches as CSV that reads back as the same values.
#pragma once

#include <arrow/io/type_fwd.h>

#include "arrow_bridge.hpp"

namespace zipflow::cli::csv {

// Refuses nested and binary columns by name before it writes anything.
void write(const BatchSource& source, const std::shared_ptr<arrow::io::OutputStream>& output);

}  // namespace zipflow::cli::csv
