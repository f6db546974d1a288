// The schedule that each kernel has on one card: the tuned one, or else the default for the card's limits.
#pragma once

#include <memory>

#include "compiler/compiler.hpp"
#include "device/tuned_settings.hpp"

namespace zipflow::detail {

// How hard the tuner looked for a schedule.
enum class Depth : u8 { none, light, full };

class ScheduleBook {
 public:
  struct Entry {
    std::shared_ptr<const ScheduledKernel> untuned;
    std::shared_ptr<const ScheduledKernel> kernel = untuned;
    Depth depth = Depth::none;
  };

  ScheduleBook(TunedSettings& settings, const CardLimits& limits) : settings_(settings), limits_(limits) {}

  // `generic` is the kernel as `generate` gives it, with nothing forced.
  Entry find(const ScheduledKernel& generic);
  // A light result never replaces a full one, even of another process.
  void keep(const ScheduledKernel& generic, const Schedule& schedule, Depth depth);

 private:
  Entry entry_for(const Shape& shape, const std::optional<Choice>& setting) const;

  TunedSettings& settings_;
  const CardLimits& limits_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;  // by generic source
};

}  // namespace zipflow::detail
