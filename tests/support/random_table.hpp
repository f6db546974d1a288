// Random types, arrays and plans for property tests.
#pragma once

#include <map>

#include "support/patterns.hpp"

namespace zipflow::testing {

// An array with no rows and no buffers, nested at most `depth` deep.
Data random_type(Random& random, const std::string& name, u32 depth);
// Rows of that type, with fresh dictionaries, slices at every depth, and junk under its nulls.
Data random_array(Random& random, const Data& type, u64 rows);
// Forces plans on most fields at and below `path`.
void add_random_plans(Random& random, const Data& type, const std::string& path,
                      std::map<std::string, std::string>& plans);

}  // namespace zipflow::testing
