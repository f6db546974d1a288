// From groups to the rows of a query's result, whichever device gathered them.
#pragma once

#include "scan/engine.hpp"

namespace zipflow::detail::scans {

// The budget is of host memory.
OutputArray finish_groups(const BoundQuery& bound, Groups groups, Field& schema, Budget& budget);

}  // namespace zipflow::detail::scans
