#include "spill/windows.hpp"

#include "spill/pool.hpp"

namespace zipflow::detail {
namespace {

// A few segments' forecasts may be a quarter off, and the errors of many mostly cancel out. Frames that are
// written together keep their margins, so those cost only a 64th of what is saved.
constexpr u64 margin_for(u64 forecast, u64 raw_bytes) {
  const u64 saved = raw_bytes - std::min(forecast, raw_bytes);
  return kibibyte + std::min(forecast / 4, 64 * kibibyte) + std::min(forecast / 16, saved / 64);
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
  return align_up(bytes + margin_for(bytes, end - start), block_alignment);
}

u64 Windows::longest(u64 start, u64 capacity) const {
  const auto next = [&](u64 end) { return std::min(end + frames::segment_bytes, size_); };
  u64 end = next(start);
  while (end < size_ && room(start, next(end)) <= capacity) end = next(end);
  return end;
}

std::vector<PlannedFrame> Windows::plan(u64 reserve_bytes, std::size_t most) const {
  std::vector<PlannedFrame> planned;
  for (u64 end = size_; end != 0; end = planned.back().window.start) {
    const u64 room_end = room(0, end);
    const u64 start = room_end <= reserve_bytes ? 0 : align_up(room_end, frames::segment_bytes);
    const u64 room_start = start == 0 || start >= end ? 0 : room(0, start);
    const bool has_segment = start < end && frames::segment_count(end - start) != 0;
    if (!has_segment || room_end >= end || room_start == room_end || planned.size() == most) return {};
    planned.push_back({{start, end}, {room_start, room_end}});
  }
  std::ranges::reverse(planned);
  return planned;
}

}  // namespace zipflow::detail
