// What a query with aggregates gathers for each group, and how its results follow from that.
#pragma once

#include "scan/language/builder.hpp"
#include "scan/language/syntax.hpp"

namespace zipflow::detail::scans {

inline constexpr u32 max_aggregates = 100;

// Only a sum's node can be real, and none is a boolean, unless it is counted.
struct Measure {
  enum class Kind : u8 { count, sum, least, greatest };

  Kind kind;
  NodeId node;
  u32 counter;  // its first
  u32 counters;

  bool is_extreme() const { return kind == Kind::least || kind == Kind::greatest; }
};

struct Aggregate {
  enum class Kind : u8 { count, sum, average, extreme };

  Kind kind;
  u32 measure = none;
  u32 counter = 0;  // of the values that are not null
  int scale = 0;
  Position position;
};

// A group's first counter is for its rows.
struct Aggregation {
  std::vector<NodeId> keys;  // integers, wide ones or text
  std::vector<Measure> measures;
  u32 counters = 1;
  std::vector<Aggregate> aggregates;
  // It runs on a row for each group, whose columns are the keys and then the aggregates.
  Program finish;
};

// Takes terms of the rows' program, and gives terms of the finishing one.
class AggregationBuilder {
 public:
  AggregationBuilder(Aggregation& aggregation, Builder& rows, const Program& program)
      : aggregation_(aggregation), rows_(rows), program_(program), groups_(aggregation.finish, true) {}

  Builder& groups() { return groups_; }
  // All keys come before any aggregate.
  Term add_key(const Term& term);
  // `count(*)` has no argument.
  Term add_aggregate(const Syntax& call, const std::optional<Term>& argument);

 private:
  Term ordered(const Term& term, std::string_view user);
  Term read_ordered(u32 column, Form form, const DataType& type);
  Term summable(const Term& term, std::string_view user);
  u32 measure(Measure::Kind kind, NodeId node);

  Aggregation& aggregation_;
  Builder& rows_;
  const Program& program_;
  Builder groups_;
};

}  // namespace zipflow::detail::scans
