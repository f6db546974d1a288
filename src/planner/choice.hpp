// Chooses relations first for the least that the reads fetch, and then, among the columns that no read
// fetches, for the smallest table. With no reads, that is every column.
#pragma once

#include "planner/reads.hpp"

namespace zipflow::detail {

// `bare` has no relations, in both of these. Those that the reads gain by come first.
std::vector<Relation> choose_relations(std::vector<Relation> candidates, const Fetches& bare);
// The bits a row that compatible relations save, where the column that is read most counts once.
double merit_of(std::span<const Relation> relations, const Fetches& bare);

}  // namespace zipflow::detail
