// Many threads on their own streams, using one manager that holds three times its budget.
#pragma once

#include "report.hpp"

namespace zipflow::bench {

// Verified if every lease held the right bytes and no budget was exceeded. A hang ends the process.
// With `full_card`, all the memory that the manager does not hold is taken before the threads start.
Result measure_stress(double seconds, bool full_card);

}  // namespace zipflow::bench
