#include "spill/windows.hpp"

#include "spill/pool.hpp"

namespace zipflow::detail {
namespace {

// A few segments' forecasts may be a quarter off, and the errors of many cancel out.
constexpr u64 margin_for(u64 forecast) {
  return kibibyte + std::min(forecast / 4, 64 * kibibyte) + forecast / 32;
}

}  // namespace

Windows::Windows(const Sampled& input)
    : size_(input.raw.size()), totals_(divide_up(size_, frames::segment_bytes) + 1) {
  for (u64 segment = 0; segment + 1 < totals_.size(); ++segment) {
    // The last few bytes may be in no segment.
    const u64 stored = segment < frames::segment_count(size_) ? input.forecasts[segment].stored_bytes : 0;
    totals_[segment + 1] = totals_[segment] + sizeof(frames::Record) + stored;
  }
}

u64 Windows::forecast(u64 start, u64 end) const {
  return totals_[divide_up(end, frames::segment_bytes)] - totals_[start / frames::segment_bytes];
}

u64 Windows::room(u64 start, u64 end) const {
  const u64 bytes = forecast(start, end);
  return align_up(bytes + margin_for(bytes), block_alignment);
}

u64 Windows::longest(u64 start, u64 capacity) const {
  const auto next = [&](u64 end) { return std::min(end + frames::segment_bytes, size_); };
  u64 end = next(start);
  while (end < size_ && room(start, next(end)) <= capacity) end = next(end);
  return end;
}

std::vector<u64> Windows::plan(u64 reserve_bytes) const {
  std::vector<u64> ends{size_};
  while (room(0, ends.back()) > reserve_bytes) {
    const u64 start = align_up(room(0, ends.back()), frames::segment_bytes);
    if (start >= ends.back()) return {};
    ends.push_back(start);
  }
  std::reverse(ends.begin(), ends.end());
  return ends;
}

}  // namespace zipflow::detail
