// For readers that work on a dictionary's codes, and never join its strings.
#pragma once

#include <optional>

#include "format/plan.hpp"

namespace zipflow::detail {

struct TextDictionary {
  const Plan& entries;
  const Plan& codes;
};

// Empty unless the plan is a dictionary of strings.
std::optional<TextDictionary> text_dictionary(const Plan& plan);

}  // namespace zipflow::detail
