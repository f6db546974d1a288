// Long columns from short inputs. A *recipe* is a list of steps, each of which adds a stretch of values or
// changes the latest ones, so that a mutation gives a ramp, a run or an outlier where raw bytes would give
// noise.
#pragma once

#include "fuzz/target.hpp"

namespace zipflow::testing::fuzz {

// At most `most` of them. Any bytes are a recipe.
Values values_from(Input recipe, u64 most);

// Between them they have every step.
Inputs sample_recipes();

}  // namespace zipflow::testing::fuzz
