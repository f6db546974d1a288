// Which columns and row groups a load is for, and the types that they arrive as.
#pragma once

#include "format/footer.hpp"
#include "zipflow/table.hpp"

namespace zipflow::detail {

struct Selection {
  Field schema;
  std::vector<u32> columns;
  std::vector<u32> row_groups;
};

// The first few, for a message.
std::string list_of_names(const std::vector<Field>& columns);

Selection select(const Footer& footer, const LoadOptions& options);

}  // namespace zipflow::detail
