// Dictionaries that row groups share. They grow by appending, so a value keeps its code.
#pragma once

#include "encodings/encoding.hpp"

namespace zipflow::detail {

// These add a chunk's distinct values to the column's dictionary, renumber its codes to match, and return the
// child that stands for it. They return none, and change nothing, if there is no room.

std::optional<Plan> share_dictionary(const std::vector<u64>& values, Array<u32>& codes,
                                     ChildEncoder& children);
// Unless sharing is required, a dictionary that would only widen the codes is replaced with a new one, ever
// more rarely; in between, chunks have their own.
std::optional<Plan> share_dictionary(const std::vector<std::string_view>& values, Sharing sharing,
                                     Array<u32>& codes, ChildEncoder& children);

}  // namespace zipflow::detail
