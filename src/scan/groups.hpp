// What either back end has gathered for each group, and the aggregates that follow from it.
#pragma once

#include <map>

#include "scan/language/aggregation.hpp"

namespace zipflow::detail::scans {

struct Group {
  explicit Group(const Aggregation& aggregation)
      : counters(aggregation.counters), extremes(aggregation.measures.size(), Null()) {}

  std::vector<i64> counters;
  std::vector<Scalar> extremes;  // by measure
};

// By their keys.
using Groups = std::map<std::vector<Scalar>, Group>;

void merge_group(const Aggregation& aggregation, std::vector<Scalar> keys, Group group, Groups& groups);
Scalar aggregate_of(const Aggregation& aggregation, const Program& program, std::size_t index,
                    const Group& group);

// What a group takes on a GPU, unless its text is long. The CPU keeps to the same count of groups.
u64 bytes_a_group(const Aggregation& aggregation, const Program& program);
u64 most_groups(const Aggregation& aggregation, const Program& program, u64 memory_limit);
[[noreturn]] void refuse_groups(u64 most);

// A text or a wide number, which a GPU keeps apart from its group.
inline constexpr u64 usual_kept_bytes = 64;
u64 kept_values(const Aggregation& aggregation, const Program& program);

}  // namespace zipflow::detail::scans
