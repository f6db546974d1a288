// One pass of a scan's kernels over its slices. A packed table goes through a load's pipeline, with the
// scan's sinks in place of the stores.
#pragma once

#include "runtime/gpu_executor.hpp"
#include "scan/gpu/resident.hpp"

namespace zipflow::detail::scans {

// Lowers the graphs of the slice of that number, and calls `launch` after each.
using LowerSlice = std::function<void(std::size_t slice, Graph& graph, const std::function<void()>& launch)>;

class Pass {
 public:
  // Starts the first copies, so that whatever else must be set up is hidden behind them.
  Pass(Resident& resident, DeviceQueue& queue, Run& run);

  // Slices run in order, and all have finished when it returns.
  void run(const LowerSlice& lower) &&;

 private:
  void choose_pieces();
  void add_dictionaries(Work& work);
  void add_slices(Work& work, const LowerSlice& lower) const;

  Resident& resident_;
  DeviceQueue& queue_;
  const Job& job_;
  Run& run_;
  std::vector<std::pair<u32, const Plan*>> new_dictionaries_;
  std::vector<Fetch> fetches_;
  OutputMemory memory_ = job_.budget.counted();
  LoadOptions options_ = job_.options;
  Tuning tuning_;
  std::optional<GpuLoad> load_;
};

}  // namespace zipflow::detail::scans
