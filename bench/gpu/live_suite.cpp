// The `live` suite: data that was never packed crosses the link, and is encoded within the timed part. The
// link's speed wanders, so the subjects of a case take turns.
#include <fmt/core.h>

#include <numeric>

#include "gpu/live_course.hpp"
#include "suites.hpp"
#include "zipflow/output_file.hpp"
#include "zipflow/trace.hpp"

namespace zipflow::bench {
namespace {

using Way = LiveCourse::Way;

// A small buffer crosses in microseconds.
constexpr unsigned small_case_run_factor = 20;

// A way to move a case, and how its runs went.
struct Entrant {
  std::string subject;
  Way way;
  bool batch_by_batch;
  std::vector<std::vector<double>> runs;  // each by step
  Result result;
  std::exception_ptr failure;

  Timing timing_of_step(std::size_t step) const {
    std::vector<double> times(runs.size());
    std::ranges::transform(runs, times.begin(), [&](const auto& run) { return run[step]; });
    return Timing::of(times);
  }

  Result finished() const {
    if (failure) std::rethrow_exception(failure);
    std::vector<double> times(runs.size());
    std::ranges::transform(runs, times.begin(),
                           [](const auto& run) { return std::reduce(run.begin(), run.end()); });
    Result timed = result;
    timed.timing = Timing::of(times);
    timed.fields["untimed"] = "pinning, allocating the output, the first compile";
    return timed;
  }
};

void take_turns(LiveCourse& course, std::span<Entrant> entrants, unsigned runs) {
  for (unsigned round = 0; round <= runs; ++round) {
    for (Entrant& entrant : entrants) {
      if (entrant.failure) continue;
      try {
        const LiveCourse::Run run = course.run(entrant.way, entrant.batch_by_batch);
        if (round > 0) entrant.runs.push_back(run.step_ms);
        if (round == runs)
          entrant.result = {{}, total_bytes(run.expected), run.sent_bytes, course.is_right(run)};
      } catch (const std::exception&) {
        entrant.failure = std::current_exception();
      }
    }
  }
}

// As if someone knew ahead which choice is the fastest for each batch.
Result best_for_each_batch(std::span<const Entrant> choices) {
  Result best = choices.front().finished();
  best.timing = {.runs = best.timing.runs};
  for (const Entrant& choice : choices) best.verified &= choice.finished().verified;
  std::map<std::string, std::uint64_t> wins;
  for (std::size_t step = 0; step < choices.front().runs.front().size(); ++step) {
    const Entrant& fastest = *std::ranges::min_element(
        choices, {}, [&](const Entrant& choice) { return choice.timing_of_step(step).median_ms; });
    const Timing timing = fastest.timing_of_step(step);
    best.timing.median_ms += timing.median_ms;
    best.timing.min_ms += timing.min_ms;
    best.timing.max_ms += timing.max_ms;
    ++wins[fastest.subject];
  }
  for (const Entrant& choice : choices) best.fields[choice.subject + "_batches"] = wins[choice.subject];
  return best;
}

// One more run, so that tracing touches none that is timed.
void add_trace(const Settings& settings, const LiveCase& which, LiveCourse& course, const Entrant& entrant,
               Fields& fields) {
  const auto trace = std::make_shared<Trace>();
  const std::vector<double> times = course.run(entrant.way, entrant.batch_by_batch, trace).step_ms;
  fields["traced_ms"] = std::reduce(times.begin(), times.end());
  fields["bottleneck"] = trace->bottleneck();
  if (settings.traces.empty()) return;
  std::string name = fmt::format("{}-{}.json", which.name, entrant.subject);
  std::ranges::replace(name, '/', '-');
  create_directories(settings.traces);
  OutputFile file(settings.traces / name, /*overwrite=*/true);
  const std::string json = trace->json();
  file.write(std::as_bytes(std::span(json)));
  file.commit();
}

std::vector<Entrant> entrants_of(const Settings& settings, const LiveCase& which) {
  std::vector<Entrant> entrants;
  const auto enter = [&](const std::string& subject, Way way, bool by_default) {
    if (by_default ? settings.wants(subject) : contains(settings.subjects, subject))
      entrants.push_back({subject, way, which.calls == LiveCase::each_batch});
  };
  enter("zipflow", Way::zipflow, true);
  enter("zipflow-forced", Way::forced, false);
  enter("raw", Way::raw, true);
  // Staging memory that is pinned already can only lose to the raw copy.
  enter("staged", Way::staged, !which.pinned || which.is_main());
  return entrants;
}

void measure_live(const Settings& settings, const Gpu& gpu, const LiveCase& which, const LiveInput& input,
                  Report& report) {
  std::vector<Entrant> entrants = entrants_of(settings, which);
  const std::size_t subjects = entrants.size();
  if (which.content == LiveCase::alternating && settings.wants("best")) {
    entrants.insert(entrants.end(),
                    {{"raw", Way::raw, true}, {"staged", Way::staged, true}, {"encoded", Way::forced, true}});
  }
  LiveCourse course(gpu, which, input);
  take_turns(course, entrants,
             settings.runs * (which.calls == LiveCase::one_buffer ? small_case_run_factor : 1));

  for (const Entrant& entrant : std::span(entrants).first(subjects)) {
    report.add({"live", which.name, entrant.subject}, [&] {
      Result result = entrant.finished();
      result.fields["cores"] =
          std::uint64_t{which.cores == 0 ? core_count() : std::min(which.cores, core_count())};
      result.fields["batches"] = input.batches.size();
      if (entrant.way == Way::staged) result.fields["options"] = course.describe_staged();
      if (entrant.way == Way::zipflow || entrant.way == Way::forced)
        add_trace(settings, which, course, entrant, result.fields);
      return result;
    });
  }
  if (entrants.size() > subjects) {
    report.add({"live", which.name, "best"},
               [&] { return best_for_each_batch(std::span(entrants).subspan(subjects)); });
  }
}

}  // namespace

void run_live_suite(const Settings& settings, Report& report) {
  const Gpu gpu;
  log(gpu.name());
  const double scale = settings.scale.value_or(10);
  const Dataset data(tpch_file(settings.data, scale, "lineitem"));
  std::vector<RawBuffer> noise;
  for (const LiveCase& which : live_cases()) {
    if (!settings.transfers.empty() && !contains(settings.transfers, which.name)) continue;
    const Phase phase("live " + which.name);
    if (which.content != LiveCase::lineitem && noise.empty()) noise = noise_like_numbers(data);
    const LiveInput input(data, which, noise);
    report.set_context({gpu.name(), scale, input.whole.rows});
    measure_live(settings, gpu, which, input, report);
  }
}

}  // namespace zipflow::bench
