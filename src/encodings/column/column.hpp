// The leaf that stands for another column of the same row group.
#pragma once

#include "format/plan.hpp"

namespace zipflow::detail {

inline constexpr u32 column_id = 30;

// The words of a column's plan, or of one of that plan's children, such as a dictionary's codes.
struct Reference {
  u32 column = 0;
  u32 child = 0;  // 0 for the root, or else one more than the child's slot

  bool operator==(const Reference&) const = default;
  bool operator<(const Reference& other) const {
    return std::pair(column, child) < std::pair(other.column, other.child);
  }
};

// Makes 64 bits of a word of which only the bits in `mask` matter.
struct Extension {
  u64 mask = ~u64{0};
  u64 sign = 0;

  u64 operator()(u64 word) const { return ((word & mask) ^ sign) - sign; }
};

// What a relation's encoder sees of its source.
struct SourceValues {
  Reference reference;
  Extension extension;
  Array<u64> values;  // extended

  Plan plan() const {
    return {column_id,
            Kind::word64,
            values.size(),
            0,
            {reference.column, reference.child, extension.mask, extension.sign}};
  }
};

}  // namespace zipflow::detail
