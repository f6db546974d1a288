// Joining strings that codes pick from a table: a dictionary has a code a row, and tokens have several.
// `plan` gives the total of bytes. Its parameter is the table's `slot_bytes`, and its first
// buffer says at which byte each tile of codes starts.
#pragma once

#include "encodings/starts.hpp"
#include "encodings/tables.hpp"

namespace zipflow::detail {

// The `Stage::round_bytes` of a Joiner that yields no ranges: its window, and for views the offsets of a
// round.
u32 joiner_round_bytes(const LoweredStringTable& table);

void require_codes(std::span<const u32> codes, std::size_t entries);

// One tile's entries, which must be in the table and fill `range`. Writes where each ends, unless `out.ends`
// is null.
void join_entries(const StringTable& table, std::span<const u32> entries, Range range, RangeOutput out);

// Writes where each code's string ends, unless `out.ends` is null.
void concatenate(const Plan& plan, const Plan& table, const Plan& codes, Inputs inputs, RangeOutput out);

// The result has a range for each code only `with_ranges`.
LoweredRanges lower_concatenation(const Plan& plan, const Plan& table, const Plan& codes,
                                  std::optional<Argument> out, bool with_ranges, Graph& graph);

}  // namespace zipflow::detail
