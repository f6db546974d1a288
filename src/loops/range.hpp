// Addresses on the host. They come from a program's own arguments, so they may be anything.
#pragma once

#include <algorithm>
#include <span>

#include "base/numbers.hpp"

namespace zipflow::detail::loops {

struct Range {
  u64 begin = 0;
  u64 end = 0;

  static Range of(const void* address, u64 bytes) {
    const auto begin = reinterpret_cast<u64>(address);
    return {begin, begin + std::min(bytes, ~begin)};
  }

  u64 size() const { return end - begin; }
  bool overlaps(Range other) const { return std::max(begin, other.begin) < std::min(end, other.end); }
  bool contains(Range other) const { return begin <= other.begin && other.end <= end; }
  Range joined(Range other) const {
    return size() == 0 ? other : Range{std::min(begin, other.begin), std::max(end, other.end)};
  }
};

// The ranges are apart, and in order.
inline bool overlaps_any(std::span<const Range> ranges, Range other) {
  const auto first = std::ranges::upper_bound(ranges, other.begin, {}, &Range::end);
  return first != ranges.end() && first->overlaps(other);
}

}  // namespace zipflow::detail::loops
