#include "compiler/schedule.hpp"

#include "base/error.hpp"

namespace zipflow::detail {
namespace {

// The steps' bounds on shared memory assume these limits.
constexpr u32 least_threads = 32;
constexpr u32 most_threads = 512;

Schedule default_schedule(const Shape& kernel) {
  const Stage& sink = kernel.stages.back();
  if (sink.step->threads != 0) return {sink.step->threads, 4};
  u32 shared_bytes = 0;
  u32 round_bytes = 0;
  for (const Stage& stage : kernel.stages) {
    shared_bytes += stage.shared_bytes();
    round_bytes += stage.round_bytes;
  }
  // With no barriers, a thread does best with four 16-byte stores.
  if (shared_bytes == 0) return {sink.constant >= sizeof(u64) ? 256U : 128U, 4};
  // Wide values cost registers, and their window comes out of the L1 cache that their table needs.
  if (round_bytes >= 16) return {128, 4};
  // Small blocks wait less at barriers, as long as enough of them fit in shared memory to fill the processor.
  return {shared_bytes <= 20 * kibibyte && round_bytes <= 4 ? 64U : 128U, 8};
}

}  // namespace

Schedule pick_schedule(const Shape& kernel, const Tuning& tuning) {
  Schedule schedule = default_schedule(kernel);
  if (tuning.threads != 0) schedule.threads = tuning.threads;
  if (tuning.scan_values != 0) schedule.scan_values = tuning.scan_values;
  if (!std::has_single_bit(schedule.threads) || !std::has_single_bit(schedule.scan_values) ||
      schedule.threads < least_threads || schedule.threads > most_threads) {
    fail(ErrorCode::invalid_argument, "a schedule needs powers of two, and {} to {} threads", least_threads,
         most_threads);
  }
  schedule.scan_values = std::min(schedule.scan_values, max_round_size / schedule.threads);
  return schedule;
}

}  // namespace zipflow::detail
