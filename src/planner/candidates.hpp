// Finds the relations that are worth having. Pairs of columns are screened on a few rows, and only the best
// few for each column are priced, so the time grows in proportion to the columns.
#pragma once

#include "planner/relation.hpp"

namespace zipflow::detail {

// What a column's forced plan leaves open.
struct Role {
  bool may_refer = true;
  bool may_be_source = true;
  bool may_change_root = true;
};

std::vector<Relation> find_relations(const Survey& survey, std::span<const Role> roles, Prices prices,
                                     ThreadPool& pool);

}  // namespace zipflow::detail
