// Forced plans. An input has a line for each column of a small table. Whatever `pack` takes must load
// exactly.
#include <sstream>

#include "fuzz/target.hpp"

namespace zipflow::testing::fuzz {
namespace {

Data table_to_plan() {
  constexpr u64 rows = 40;
  return table_of({numbers("a", "l", number_pattern("outliers").values(rows, 64)),
                   strings("t", "u", text_pattern("words").texts(rows)),
                   numbers("f", "g", number_pattern("prices").values(rows, 64)),
                   with_nulls(numbers("b", "s", number_pattern("few values").values(rows, 32)),
                              number_pattern("noise").values(rows, 32))});
}

bool run_plans(Input input, Device) {
  static const Data table = table_to_plan();
  Sample sample{.options = {.threads = 1}};
  std::istringstream lines(std::string(input.begin(), input.end()));
  for (const Data& column : table.children) {
    std::string plan;
    std::getline(lines, plan);
    sample.add(column, plan.empty() ? "plain" : plan);
  }
  Packed packed;
  if (refusal_of([&] { packed = pack_sample(sample); })) return false;
  require(has_rows(load_on_cpu(Table::open(packed), {.threads = 1}), {table}));
  return true;
}

Inputs plan_seeds() {
  Inputs seeds;
  for (const Encoding& encoding : standalone_encodings()) {
    const std::string plan = simplest_plan(encoding);
    seeds.push_back(
        to_block(encoding.family == Family::numbers ? fmt::format("{0}\n\n{0}", plan) : "\n" + plan));
  }
  for (const char* plans :
       {"auto\nauto\nauto\nauto", "plus(@b, minus(@f:digits, bitpack))\n\nalp", "times(@b, position(@b))",
        "lookup(@t:codes, bitpack, shared, plain)\ndict(shared, bitpack)", "runs(@\"b\", delta, for)",
        "dict(shared)\ntokens(bitpack, shared)\n\nlookup(@a:codes)"})
    seeds.push_back(to_block(plans));
  return seeds;
}

}  // namespace

Target plan_target() { return {"plan", plan_seeds, run_plans, false}; }

}  // namespace zipflow::testing::fuzz
