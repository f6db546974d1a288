// Each shape of plan is another kernel to compile and to launch. So a chunk starts from the plan that an
// earlier chunk of its column had, and leaves it only for one that is clearly better.
#pragma once

#include "planner/request.hpp"

namespace zipflow::detail {

// The request, with the plan's encodings of numbers wherever it is open.
Request with_habits(Request request, const Plan& earlier);

}  // namespace zipflow::detail
