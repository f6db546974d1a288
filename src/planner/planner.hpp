// Chooses a plan for a sequence and encodes it. The result depends on its arguments and the loaded plug-ins
// alone.
#pragma once

#include "planner/request.hpp"
#include "planner/surroundings.hpp"

namespace zipflow::detail {

struct Setting {
  Prices prices;
  Surroundings* surroundings = nullptr;  // needed for references and shared tables
};

Plan encode_numbers(const Numbers<u32>& input, const Request& request = {}, Setting setting = {});
Plan encode_numbers(const Numbers<u64>& input, const Request& request = {}, Setting setting = {});
Plan encode_ranges(const Strings& input, Family family, const Request& request = {}, Setting setting = {});
Plan encode_table(const SharedTable& table, Prices prices);

}  // namespace zipflow::detail
