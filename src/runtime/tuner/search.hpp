// Looks for each kernel's fastest schedule. A candidate costs a compile, so all kernels search at once, in
// waves that keep every core busy.
#pragma once

#include "runtime/tuner/rehearsal.hpp"
#include "zipflow/tune.hpp"

namespace zipflow::detail {

// Whether its launches fill the card, so that their times say something about other loads.
bool is_worth_timing(const KernelUse& use, const CardLimits& limits);

class ScheduleSearch {
 public:
  struct Result {
    u32 kernel = 0;  // of the rehearsal
    Schedule schedule;
    TunedSetting setting;
  };

  // Of the rehearsal's kernels that are worth timing, it takes those that are `wanted`.
  ScheduleSearch(Rehearsal& rehearsal, const std::function<bool(const KernelUse&)>& wanted);

  // The likeliest few for the kernels that take longest.
  void glance(std::size_t most_candidates);
  // Turns one knob at a time from the best so far, until nothing is gained.
  void descend(Deadline deadline);
  // Every valid schedule: the yardstick for the other two.
  void exhaust();

  // Times the leaders afresh, since the best of many times is partly luck. The longest kernel comes first.
  std::vector<Result> decide();
  const Timings& timings() const { return timings_; }

 private:
  const Shape& shape_of(u32 kernel) const { return rehearsal_.kernels()[kernel].generic->shape; }
  const Schedule& default_of(u32 kernel) const { return rehearsal_.kernels()[kernel].scheduled->schedule; }
  // The fastest first.
  std::vector<Schedule> leaders_of(u32 kernel, std::size_t count) const;
  // Those of its candidates that are new. False if there was none.
  bool run_wave(const std::function<std::vector<Schedule>(u32)>& candidates,
                Deadline deadline = Deadline::max());
  Result result_of(u32 kernel, const std::map<Schedule, double>& finals) const;

  Rehearsal& rehearsal_;
  const CardLimits& limits_;
  std::vector<u32> kernels_;  // the longest first
  Timings timings_;
};

}  // namespace zipflow::detail
