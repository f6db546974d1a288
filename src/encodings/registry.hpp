// Every encoding, and what can be said of any plan with their help.
#pragma once

#include <span>

#include "encodings/encoding.hpp"

namespace zipflow::detail {

std::span<const Encoding> all_encodings();
// Those that need nothing but their own input.
std::span<const Encoding> standalone_encodings();
// Throws `unsupported` for an id that this release does not know.
const Encoding& encoding_of(const Plan& plan);
const Encoding* find_encoding(std::string_view name, Family family);

// After this, the plan is safe to decode from any bytes of its chunk's size.
void validate_plan(const Plan& plan);

}  // namespace zipflow::detail
