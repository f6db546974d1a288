// Times schedules on some of a table's own row groups. Each round decodes all of them, one kernel after
// another and every kernel under a candidate of its own, so a kernel finds the caches as a load would leave
// them.
#pragma once

#include <chrono>
#include <limits>

#include "runtime/prepared_load.hpp"
#include "runtime/tuner/digest.hpp"

namespace zipflow::detail {

using Deadline = std::chrono::steady_clock::time_point;

// The time of a candidate that gave other bytes than the default, or could not be compiled or launched.
inline constexpr double rejected_time = std::numeric_limits<double>::infinity();

// Both are by kernel.
using Lineup = std::vector<std::vector<Schedule>>;
using Timings = std::vector<std::map<Schedule, double>>;

// As many of the selection's row groups, evenly spread, as a rehearsal can hold in that much of the device's
// memory. That may be none.
Selection sample_within(const Source& source, const Selection& selection, Card& card, u64 bytes);

class Rehearsal {
 public:
  // It takes the options' stream, allocator, threads and stop.
  Rehearsal(std::shared_ptr<const Source> source, const Selection& sample, const LoadOptions& options);

  Card& card() const { return load_.card(); }
  // Under their default schedules.
  std::span<const KernelUse> kernels() const { return load_.launches().kernels(); }
  const Work& work() const { return load_.work(); }

  // The median of `runs` for each candidate. Those that are not compiled by the deadline are left out.
  Timings time(const Lineup& lineup, unsigned runs, Deadline deadline = Deadline::max());

 private:
  using Cast = std::vector<ReadyKernel>;

  struct Outcome {
    u64 digest = 0;
    std::vector<double> seconds;
  };

  // A function is null if it could not be made.
  std::vector<Cast> compile(const Lineup& lineup, Deadline deadline) const;
  std::vector<OwnedEvent> queue(const Cast& cast) const;
  Outcome perform(const Cast& cast, unsigned runs);
  // None unless the bytes are right.
  std::optional<std::vector<double>> attempt(const Cast& cast, unsigned runs);
  void time_round(const std::map<u32, ReadyKernel>& candidates, unsigned runs, Timings& timings);

  const LoadOptions& options_;
  PreparedLoad load_;
  Digest output_;
  Digest scratch_;  // only for its poison
  u64 expected_;
};

}  // namespace zipflow::detail
