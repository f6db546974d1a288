#include "runtime/tuner/light_pass.hpp"

#include "base/error.hpp"
#include "base/thread_pool.hpp"
#include "device/recorder.hpp"
#include "runtime/tuner/search.hpp"

namespace zipflow::detail {
namespace {

// A candidate's cost is its compile. The work pays for them, and no thread has more than a few.
constexpr u64 candidates_for_large_work = 4;
constexpr u64 most_candidates_a_thread = 2;

// No more than the smallest work that earns a pass, nor than the limit or the card has left.
u64 room_for_sample(Card& card, u64 memory_limit, u64 output_bytes) {
  const u64 room = std::min(card.large_work_bytes, card.gpu().memory_traits().free_bytes / 2);
  return memory_limit == 0 ? room : std::min(room, memory_limit - std::min(memory_limit, output_bytes));
}

}  // namespace

bool may_tune(const LoadOptions& options) {
  const char* variable = secure_getenv("ZIPFLOW_TUNE");
  const std::string_view choice = variable == nullptr ? "" : variable;
  return options.tune && choice != "0" && choice != "off";
}

void LightPass::count(std::span<const KernelUse> kernels) {
  for (const KernelUse& use : kernels) {
    if (use.depth != Depth::none) continue;
    const auto [known, is_new] = untuned_.try_emplace(use.generic->source, use);
    if (is_new) continue;
    known->second.tiles += use.tiles;
    known->second.chunks += use.chunks;
  }
}

void LightPass::run_if_due(const std::shared_ptr<const Source>& source, const Selection& selection,
                           Card& card, const LoadOptions& options, u64 output_bytes) {
  decoded_bytes_ += output_bytes;
  if (decoded_bytes_ < card.large_work_bytes || untuned_.empty()) return;
  // Another thread's pass would spoil the times, and may be doing these very kernels.
  const std::unique_lock alone(card.tuning, std::try_to_lock);
  if (!alone) return;
  std::erase_if(untuned_, [&](const auto& entry) {
    return !is_worth_timing(entry.second, card.limits()) ||
           card.schedules().find(*entry.second.generic).depth != Depth::none;
  });
  if (untuned_.empty()) return;

  const HostSpan span(Activity::tune);
  const Recorder untraced("tune", nullptr);
  try {
    run(source,
        sample_within(*source, selection, card, room_for_sample(card, options.memory_limit, output_bytes)),
        card, options);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled) throw;
  } catch (...) {  // NOLINT(bugprone-empty-catch): an allocator may throw anything, and the load is done
  }
  *this = {};
}

// Kernels that were not reached count as done too, or every load would pay for a pass.
void LightPass::run(const std::shared_ptr<const Source>& source, const Selection& sample, Card& card,
                    const LoadOptions& options) {
  if (sample.row_groups.empty()) return;
  Rehearsal rehearsal(source, sample, options);
  ScheduleSearch search(rehearsal,
                        [&](const KernelUse& use) { return untuned_.contains(use.generic->source); });
  search.glance(std::min(candidates_for_large_work * decoded_bytes_ / card.large_work_bytes,
                         most_candidates_a_thread * thread_count(options.threads)));
  for (const ScheduleSearch::Result& result : search.decide()) {
    const ScheduledKernel& generic = *rehearsal.kernels()[result.kernel].generic;
    card.schedules().keep(generic, result.schedule, Depth::light);
    untuned_.erase(generic.source);
  }
  for (const auto& [name, use] : untuned_)
    card.schedules().keep(*use.generic, use.scheduled->schedule, Depth::light);
}

}  // namespace zipflow::detail
