#include "compiler/schedule.hpp"

#include "base/error.hpp"

namespace zipflow::detail {
namespace {

// The steps' bounds on shared memory assume these limits.
constexpr u32 least_threads = 32;
constexpr u32 most_threads = 512;
constexpr u32 most_round_values = 1024;

}  // namespace

Schedule pick_schedule(const Shape& kernel, const Tuning& tuning) {
  // A grouped sink stages its output in shared memory, which comes out of the L1 cache that its table needs.
  const Step& sink = *kernel.stages.back().step;
  Schedule schedule{128, sink.pattern == Pattern::grouped ? 4U : 8U};
  if (tuning.threads != 0) schedule.threads = tuning.threads;
  if (tuning.scan_values != 0) schedule.scan_values = tuning.scan_values;
  if (!std::has_single_bit(schedule.threads) || !std::has_single_bit(schedule.scan_values) ||
      schedule.threads < least_threads || schedule.threads > most_threads) {
    fail(ErrorCode::invalid_argument, "a schedule needs powers of two, and {} to {} threads", least_threads,
         most_threads);
  }
  schedule.scan_values = std::min(schedule.scan_values, most_round_values / schedule.threads);
  return schedule;
}

}  // namespace zipflow::detail
