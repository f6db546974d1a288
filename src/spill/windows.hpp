// Cuts sampled input into the windows that become frames, going by its forecasts. Windows are whole segments,
// or else all that is left.
#pragma once

#include <vector>

#include "frames/codec.hpp"

namespace zipflow::detail {

constexpr u64 align_down(u64 value, u64 alignment) { return value - value % alignment; }

class Windows {
 public:
  explicit Windows(const Sampled& input);

  // The part of its bytes that a window is forecast to keep.
  double share(u64 start, u64 end) const { return static_cast<double>(forecast(start, end)) / (end - start); }
  // A frame that overflows is written again, so it gets a little more than its forecast.
  u64 room(u64 start, u64 end) const;
  // The end of the longest window from `start` that should fit, and of at least a segment.
  u64 longest(u64 start, u64 capacity) const;
  // The ends of the fewest windows such that the first frame fits the reserve, and each later one ends before
  // its own input starts. The first is as short as it can be. None if the input starts with too much noise.
  std::vector<u64> plan(u64 reserve_bytes) const;

 private:
  u64 forecast(u64 start, u64 end) const;

  u64 size_;
  std::vector<u64> totals_;  // of the forecasts before each segment
};

}  // namespace zipflow::detail
