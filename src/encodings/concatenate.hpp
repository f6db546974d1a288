// Joining strings that codes pick from a table: a dictionary has a code a row, and tokens have several.
// `plan` gives the total of bytes. Its parameter is the table's `slot_bytes`, and its first
// buffer says at which byte each tile of codes starts.
#pragma once

#include "encodings/starts.hpp"
#include "encodings/tables.hpp"

namespace zipflow::detail {

void require_codes(std::span<const u32> codes, std::size_t entries);

// Writes where each code's string ends, unless `out.ends` is null.
void concatenate(const Plan& plan, const Plan& table, const Plan& codes, Inputs inputs, RangeOutput out);

// The result has a range for each code only `with_ranges`.
LoweredRanges lower_concatenation(const Plan& plan, const Plan& table, const Plan& codes,
                                  std::optional<Argument> out, bool with_ranges, Graph& graph);

}  // namespace zipflow::detail
