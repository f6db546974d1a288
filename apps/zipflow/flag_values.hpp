// Reads what follows a flag. Text that does not fit is a UsageError.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "zipflow/pack.hpp"

namespace zipflow::cli {

inline constexpr std::uint64_t unlimited = UINT64_MAX;

[[noreturn]] void refuse_value(std::string_view text, std::string_view expected);

std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most);
std::uint64_t parse_size(const std::string& text);
// At commas that have no backslash before them.
std::vector<std::string> split_list(std::string_view text);
// COLUMN=PLAN.
std::pair<std::string, std::string> parse_plan(const std::string& text);
Target parse_target(std::string_view text);

}  // namespace zipflow::cli
