// A table of drawn values under the most common plans of each pattern, for tuning when no table is given.
#pragma once

#include "runtime/source.hpp"
#include "zipflow/pack.hpp"
#include "zipflow/table.hpp"

namespace zipflow::detail {

struct SampleSize {
  u64 group_rows = PackOptions().row_group_rows;
  // Its packed bytes must outgrow any card's cache, or reading them in place would seem faster than it is.
  u64 row_groups = 24;
};

std::shared_ptr<const Source> make_sample_table(SampleSize size, const LoadOptions& options);

}  // namespace zipflow::detail
