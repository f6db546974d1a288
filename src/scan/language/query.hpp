// A whole query, bound to a table's columns.
#pragma once

#include "scan/language/aggregation.hpp"
#include "scan/language/columns.hpp"
#include "zipflow/scan.hpp"

namespace zipflow::detail::scans {

// That one kernel reads.
inline constexpr u32 max_columns_together = 64;

// It points into the query's text.
struct BoundQuery {
  Program program;
  std::vector<NodeId> conditions;  // a row is kept if all are true
  std::optional<Aggregation> aggregation;
  Field schema;
  // For each column of the schema: a boolean, a text, or a number's bits. With an aggregation, they are nodes
  // of its finishing program.
  std::vector<NodeId> outputs;

  // What is computed for a row that is kept.
  std::vector<NodeId> results() const;
  // Those and the conditions.
  std::vector<NodeId> roots() const;
  // That it reads, in order.
  std::vector<u32> columns() const;
};

struct BindOptions {
  bool wide = false;
  bool narrow_decimals = false;
};

BoundQuery bind_query(const Query& query, const Columns& columns, BindOptions options);

// The options of a load that does the same, if the query is nothing but names and one of them is nested.
std::optional<LoadOptions> as_load(const Query& query, const Field& schema, LoadOptions options);

}  // namespace zipflow::detail::scans
