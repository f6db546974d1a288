// Matches the plans in PackOptions to the fields that they are for.
#pragma once

#include "planner/table_planner.hpp"
#include "writer/column.hpp"

namespace zipflow::detail {

// A name is a column's, or a dotted path below one. Its plan is for every number or string field at or below
// it, unless a longer path has its own; a dictionary-typed field takes it for its indices.
Requests resolve_plans(const Field& schema, const std::map<std::string, std::string>& plans);
std::vector<PlannedColumn> columns_to_plan(const Field& schema, const Requests& requests);

}  // namespace zipflow::detail
