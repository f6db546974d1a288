// Joining strings that codes pick from a table: a dictionary has a code a row, and tokens have several.
// `plan` gives the total of bytes. Its parameter is the table's `slot_bytes`, and its first
// buffer says at which byte each tile of codes starts.
#pragma once

#include "encodings/starts.hpp"

namespace zipflow::detail {

u64 slot_bytes(const Strings& table);  // the most that any of its strings takes
void require_codes(std::span<const u32> codes, std::size_t entries);

// Writes where each code's string ends, unless `out.ends` is null.
void concatenate(const Plan& plan, const Plan& table, const Plan& codes, const u8* chunk, RangeOutput out);

// The result has a range for each code only `with_ranges`.
LoweredRanges lower_concatenation(const Plan& plan, const Plan& table, const Plan& codes,
                                  std::optional<Argument> out, bool with_ranges, Graph& graph);

}  // namespace zipflow::detail
