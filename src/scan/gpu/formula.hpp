// Writes a query's expressions as a step for the compiler. The source names operations and numbers them;
// every literal is loaded from the constants, so no text of the query reaches it.
#pragma once

#include <map>

#include "ir/graph.hpp"
#include "scan/gpu/group_layout.cuh"
#include "scan/language/query.hpp"

namespace zipflow::detail::scans {

// Conditions on a column's entries, in the order of their verdicts.
using EntryTests = std::map<u32, std::vector<NodeId>>;

// The step takes the address of the packed constants, and a list of its inputs.
struct Formula {
  struct Input {
    NodeId read;
    bool is_verdicts;

    bool operator==(const Input&) const = default;
  };

  const Step* step;
  std::vector<Input> inputs;
};

// How a tile lays out the words of one group.
struct TallyLayout {
  explicit TallyLayout(const BoundQuery& bound);

  std::vector<simt::Site> sites;  // by measure
  std::vector<simt::LocalWord> words;
};

// In each, the tests in `recalled` are looked up and not worked out.
Formula conditions_formula(const BoundQuery& bound, const EntryTests& recalled);
Formula value_formula(const Program& program, NodeId node, const EntryTests& recalled);
Formula aggregation_formula(const BoundQuery& bound, const EntryTests& recalled);
Formula verdicts_formula(const Program& program, std::span<const NodeId> tests);

}  // namespace zipflow::detail::scans
