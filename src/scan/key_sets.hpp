// Taking in a caller's keys.
#pragma once

#include "scan/engine.hpp"
#include "scan/operations/conditions.cuh"

namespace zipflow::detail::scans {

void check_key_set(const KeySet& keys);
u64 key_set_bytes(const KeySet& keys);
inline bool is_list(const KeySet& keys) {
  return keys.form == KeySet::Form::int64 || keys.form == KeySet::Form::int32;
}

// Of the hash table for a list, which takes one word more.
inline u64 key_slots(const KeySet& keys) { return std::bit_ceil(2 * keys.count + 1); }

// The program's constants, with a KeyTable for each set. `place` gives a list's slots, or else where the
// device finds the set's own bytes.
std::vector<Scalar> constants_with_keys(const Program& program, const Query& query,
                                        const std::function<const void*(const KeySet&)>& place);
// The same for the CPU. They point into what it adds to `memory`, which is of the job's budget.
std::vector<Scalar> constants_on_host(const Program& program, const Job& job, std::vector<Memory>& memory);

}  // namespace zipflow::detail::scans
