// A file decodes to a bounded multiple of its size, so a small one cannot cost much memory or time. Readers
// refuse any other, and the writer pads what would pack too well. docs/format.md has the rule.
#pragma once

#include "format/footer.hpp"

namespace zipflow::detail {

inline constexpr u64 free_decoded_bytes = 256 * mebibyte;
// Only plans that store next to nothing for a tile come near it.
inline constexpr u64 max_expansion = 4096;

// Of a chunk's arrays, and of the sequences that its plans decode on the way. The plans must be valid.
u64 decoded_size(const ArrayPlan& array, const Field& field);
u64 decoded_size(const TableChunk& table);

constexpr u64 least_file_size(u64 decoded_bytes) {
  return divide_up(decoded_bytes - std::min(decoded_bytes, free_decoded_bytes), max_expansion);
}

void require_bounded_expansion(const Footer& footer, u64 file_size);

}  // namespace zipflow::detail
