// A setting is the depth, and then a value for each knob.
#include "device/schedule_book.hpp"

namespace zipflow::detail {

ScheduleBook::Entry ScheduleBook::entry_for(const Shape& shape, const std::optional<Choice>& setting) const {
  const std::shared_ptr<const ScheduledKernel> untuned =
      schedule_kernel(shape, pick_schedule(shape, limits_));
  if (setting && setting->size() == 1 + all_knobs().size()) {
    const auto depth = setting->front() == static_cast<u64>(Depth::full) ? Depth::full : Depth::light;
    Schedule schedule;
    for (std::size_t i = 0; i < all_knobs().size(); ++i) schedule.*all_knobs()[i].member = (*setting)[1 + i];
    if (is_valid(shape, schedule, limits_)) return {untuned, schedule_kernel(shape, schedule), depth};
  }
  return {untuned};
}

ScheduleBook::Entry ScheduleBook::find(const ScheduledKernel& generic) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_[generic.source];
  if (!entry.kernel) entry = entry_for(generic.shape, settings_.read(generic.source));
  return entry;
}

void ScheduleBook::keep(const ScheduledKernel& generic, const Schedule& schedule, Depth depth) {
  Entry entry = entry_for(generic.shape, settings_.read(generic.source));
  if (entry.depth <= depth) {
    Choice setting{static_cast<u64>(depth)};
    for (const Knob& knob : all_knobs()) setting.push_back(schedule.*knob.member);
    settings_.keep(generic.source, setting);
    entry = entry_for(generic.shape, setting);
  }
  const std::lock_guard lock(mutex_);
  entries_[generic.source] = entry;
}

}  // namespace zipflow::detail
