// Cuts sampled input into the windows that become frames, going by its forecasts. Windows are whole segments,
// or else all that is left.
#pragma once

#include <vector>

#include "frames/codec.hpp"
#include "spill/ranges.hpp"

namespace zipflow::detail {

// A window of the input, and the room for its frame among frames that lie end to end.
struct PlannedFrame {
  OffsetRange window;
  OffsetRange room;
};

class Windows {
 public:
  explicit Windows(const Sampled& input);

  // The part of its bytes that a window is forecast to keep.
  double share(u64 start, u64 end) const { return static_cast<double>(forecast(start, end)) / (end - start); }
  // A frame that overflows is written again, so it gets a little more than its forecast.
  u64 room(u64 start, u64 end) const;
  // The end of the longest window from `start` that should fit, and of at least a segment.
  u64 longest(u64 start, u64 capacity) const;
  // The fewest frames such that the first fits the reserve, and each later one ends before its own input
  // starts. The first is as short as it can be. None if that takes more than `most`, or the input has too
  // much noise.
  std::vector<PlannedFrame> plan(u64 reserve_bytes, std::size_t most) const;

 private:
  u64 forecast(u64 start, u64 end) const;

  u64 size_;
  std::vector<u64> totals_;  // of the forecasts before each segment
};

}  // namespace zipflow::detail
