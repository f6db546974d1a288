// From groups to the rows of a query's result, whichever device gathered them.
#pragma once

#include "scan/engine.hpp"

namespace zipflow::detail::scans {

// The job's budget is of host memory.
OutputArray finish_groups(const Job& job, Groups groups, Field& schema);

}  // namespace zipflow::detail::scans
