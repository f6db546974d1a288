// Picks relations that can hold together: one a column, no cycles, and short chains.
#pragma once

#include "planner/relation.hpp"

namespace zipflow::detail {

// Aims for the greatest saving. `families` are by column.
std::vector<Relation> choose_compatible(std::vector<Relation> candidates, std::span<const Family> families);

}  // namespace zipflow::detail
