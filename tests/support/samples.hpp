// Tables with forced plans. The plans come from the registry, so registering an encoding puts it in them.
#pragma once

#include "encodings/registry.hpp"
#include "support/patterns.hpp"
#include "zipflow/pack.hpp"

namespace zipflow::testing {

struct Sample {
  Data table = structure("", 0, {});
  PackOptions options;

  // The table takes the column's length.
  void add(Data column, const std::string& plan = "auto");
};

// A column's plan that has `encoding` over the simplest children. An encoding of offsets goes under strings.
std::string simplest_plan(const Encoding& encoding);
// Such an encoding refuses values that differ.
bool stores_one_value(const Encoding& encoding);

// A column of 32 and one of 64 bits for each encoding of numbers, named after its plan and the pattern.
void add_each_encoding(Sample& sample, const NumberPattern& pattern, u64 rows);
// A column for each encoding of strings or offsets.
void add_each_encoding(Sample& sample, const TextPattern& pattern, u64 rows, const std::string& format = "z");
// Every encoding, in plans that nest them, so that few kernels run them all.
Sample nested_encodings(u64 rows);
// Every way of storing a value, under simple plans.
Sample every_layout(u64 rows);

}  // namespace zipflow::testing
