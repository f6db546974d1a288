// The cost model of a load. Copying and decoding overlap, so a load takes the longer of the two, and a plan's
// decoding matters as much as it is likely to be the longer.
#pragma once

#include "encodings/cost.hpp"
#include "zipflow/pack.hpp"

namespace zipflow::detail {

// For a table whose smallest plans would take `row` for each row, and decode to `raw_bytes`.
Prices prices_for(Target target, Effort row, double raw_bytes);

}  // namespace zipflow::detail
