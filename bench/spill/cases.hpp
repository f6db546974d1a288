// The cases of the `spill` suite: DATA/ROUTE, and stress tests that run only when they are named.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "settings.hpp"
#include "zipflow/spill.hpp"

namespace zipflow::bench {

// How far the data goes before it comes back.
struct Route {
  std::string_view name;
  Tier tier;
};

constexpr std::array spill_routes{Route{"compress", Tier::compressed}, Route{"compress+spill", Tier::pinned},
                                  Route{"compress+spill/pageable", Tier::pageable}};
constexpr std::array<std::string_view, 6> spill_inputs{"skewed",   "sorted",   "low-cardinality",
                                                       "lineitem", "bfloat16", "random"};
constexpr std::string_view stress_over_budget = "stress/over-budget";
constexpr std::string_view stress_full_card = "stress/full-card";

inline std::string spill_case(std::string_view input, const Route& route) {
  return std::string(input) + "/" + std::string(route.name);
}

inline Names round_trip_cases() {
  Names cases;
  for (const std::string_view input : spill_inputs) {
    for (const Route& route : spill_routes) cases.push_back(spill_case(input, route));
  }
  return cases;
}

// The case of this name, or all whose first word it is.
inline Names spill_cases_named(std::string_view name) {
  Names cases = round_trip_cases();
  cases.insert(cases.end(), {std::string(stress_over_budget), std::string(stress_full_card)});
  std::erase_if(
      cases, [&](const std::string& each) { return each != name && each.substr(0, each.find('/')) != name; });
  return cases;
}

}  // namespace zipflow::bench
