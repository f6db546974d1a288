// Chooses a plan for a sequence and encodes it. The result depends on the input and the request alone.
#pragma once

#include "planner/request.hpp"

namespace zipflow::detail {

Plan encode_numbers(const Numbers<u32>& input, const Request& request = {});
Plan encode_numbers(const Numbers<u64>& input, const Request& request = {});
Plan encode_ranges(const Strings& input, Family family, const Request& request = {});

}  // namespace zipflow::detail
