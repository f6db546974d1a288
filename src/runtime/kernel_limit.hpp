// Each shape of plan is a kernel to compile, and a few bytes of footer describe one. So a file may ask for
// only as much compiling as its size accounts for. docs/format.md has the rule.
#pragma once

#include "runtime/source.hpp"

namespace zipflow::detail {

// Before any of a packed table's kernels is compiled. The whole table is judged, so that the limit holds over
// any number of batches and scans. Only the first call that passes takes any time.
void require_few_kernels(const Source& source);

}  // namespace zipflow::detail
