// Turning a CSV column's cells into an Arrow array of the type that its survey chose.
#pragma once

#include <vector>

#include "arrow_bridge.hpp"
#include "csv/cells.hpp"

namespace zipflow::cli::csv {

// In text only an empty field without quotes is null; in other types whatever `is_missing` is.
ArrayPtr convert(const std::vector<Cell>& cells, const TypePtr& type, char decimal_mark);

}  // namespace zipflow::cli::csv
