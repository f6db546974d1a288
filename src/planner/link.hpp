// The cost model of a load. Copying and decoding overlap, so a load takes the longer of the two, and a plan's
// decoding matters as much as it is likely to be the longer.
#pragma once

#include "encodings/cost.hpp"
#include "zipflow/pack.hpp"

namespace zipflow::detail {

// The way that a table's bytes take to the GPU.
struct Route {
  GpuSpeeds speeds;
  // The share of decoding that is charged for. Some always shows, after the last copy.
  double least_exposed;
  double most_exposed;
};

// Throws if the target is unknown, or the speeds are not plausible.
Route route_for(const PackOptions& options);
// Positive, and within a factor of 10,000 of the assumed ones.
bool are_plausible(const GpuSpeeds& speeds);

// For a table whose smallest plans would take `row` for each row, and decode to `raw_bytes`.
Prices prices_for(const Route& route, Effort row, double raw_bytes);

}  // namespace zipflow::detail
