// A table whose columns depend on each other in every way that a plan can express.
#pragma once

#include "support/samples.hpp"

namespace zipflow::testing {

// Every `stray_spacing`-th row breaks each relation; 0 for none. The plans are forced.
Sample related_columns(u64 rows, u64 stray_spacing = 0);
// Every relation, in plans that nest them, so that few kernels run them all.
Sample nested_relations(u64 rows);
// A sample's table, with the plans left to the planner.
Sample left_to_planner(Sample sample);

}  // namespace zipflow::testing
