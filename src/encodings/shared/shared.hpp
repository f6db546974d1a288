// The leaf that stands for one of the file's shared tables.
#pragma once

#include "format/plan.hpp"

namespace zipflow::detail {

inline constexpr u32 shared_numbers_id = 16;
inline constexpr u32 shared_strings_id = 17;

inline bool is_shared(const Plan& plan) {
  return plan.encoding == shared_numbers_id || plan.encoding == shared_strings_id;
}
inline u64 shared_index(const Plan& plan) { return plan.parameters[0]; }
inline u64 shared_slot(const Plan& plan) { return is_word(plan.kind) ? 0 : plan.parameters[1]; }

// Where the table lies once the runtime has decoded it.
inline Buffer decoded_buffer(const Plan& plan) {
  return {0, 0, static_cast<u32>(first_table_input + shared_index(plan))};
}

}  // namespace zipflow::detail
