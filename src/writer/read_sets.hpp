// Finds the columns that `PackOptions::read_together` names.
#pragma once

#include "planner/reads.hpp"
#include "writer/column.hpp"

namespace zipflow::detail {

// A set also gets the columns that its forced plans lead to.
Reads resolve_reads(const Field& schema, const Requests& requests,
                    const std::vector<std::vector<std::string>>& sets);

}  // namespace zipflow::detail
