// Finds the relations that are worth having. Pairs of columns are screened on a few rows, and only the best
// few for each column are priced, so the time grows in proportion to the columns.
#pragma once

#include "planner/reads.hpp"

namespace zipflow::detail {

// What a column's forced plan leaves open.
struct Role {
  bool may_refer = true;
  bool may_be_source = true;
  bool may_change_root = true;
};

// The columns that are usually read with a column compete for it among themselves too.
std::vector<Relation> find_relations(const Survey& survey, std::span<const Role> roles, const Reads& reads,
                                     Prices prices, ThreadPool& pool);

}  // namespace zipflow::detail
