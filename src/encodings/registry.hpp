// Every encoding, and what can be said of any plan with their help.
#pragma once

#include <ranges>
#include <span>

#include "encodings/plugin/plugin.hpp"

namespace zipflow::detail {

// Our own.
std::span<const Encoding> all_encodings();
// Those that need nothing but their own input.
std::span<const Encoding> standalone_encodings();
inline auto with_plugins(std::span<const Encoding> own) {
  return std::array{own, plugin_encodings()} | std::views::join;
}
// Throws `unsupported` for an id that this release does not know, or a plug-in that is not loaded.
const Encoding& encoding_of(const Plan& plan);
const Encoding* find_encoding(std::string_view name, Family family);

// After this, the plan is safe to decode from any bytes of its chunk's size.
void validate_plan(const Plan& plan);

}  // namespace zipflow::detail
