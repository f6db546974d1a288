// The `tuning` suite: what the tuner costs and finds from an empty cache, how near that comes to an
// exhaustive search, and what tuning, fusion and overlap each give a load.
#include <fmt/core.h>

#include "device/cuda.hpp"
#include "gpu/workload.hpp"
#include "runtime/loader.hpp"
#include "runtime/tuner/full_pass.hpp"
#include "runtime/tuner/search.hpp"

namespace zipflow::bench {
namespace {

using detail::Card;
using detail::Tuning;

// While it lives, the library sees the GPU with caches that start empty.
class ColdCard {
 public:
  explicit ColdCard(const Settings& settings) : folder_(settings.data) {
    Card::substitute(0, std::make_shared<Card>(detail::open_cuda_gpu(0), folder_.path() / "kernels",
                                               folder_.path() / "tuning"));
  }
  ColdCard(const ColdCard&) = delete;
  ColdCard& operator=(const ColdCard&) = delete;
  ~ColdCard() { Card::substitute(0, nullptr); }

 private:
  ScratchFolder folder_;
};

using Subjects = std::vector<std::pair<std::string, Tuning>>;

// The packed table in pinned memory and on the card.
class Loads {
 public:
  Loads(Workload& work, Report& report) : work_(work), report_(report), table_(Table::open(work.packed())) {}

  const Table& table() const { return table_; }

  void add(Subjects subjects) const {
    std::erase_if(subjects, [&](const auto& subject) { return !work_.settings.wants(subject.first); });
    add_calls("load", pinned_, subjects);
    std::erase_if(subjects, [](const auto& subject) {
      return !subject.second.overlap || subject.second.read_host_directly;
    });
    add_calls("resident", uploaded_, subjects);
    // One at a time, since kernels that run side by side take now more and now less.
    for (auto& subject : subjects) {
      subject.second.resident_tracks = 1;
      report_.add({"tuning", "kernels", subject.first}, [&] {
        return measure_kernels(work_.gpu, work_.settings.runs, work_.packed(), raw_layout_options(work_.gpu),
                               subject.second, work_.data.buffers);
      });
    }
  }

  // One call, with all that it sets off.
  Result first_load(bool tune) const {
    LoadOptions options = raw_layout_options(work_.gpu);
    options.tune = tune;
    const Arena::Scope scope(work_.gpu.arena());
    const Stopwatch watch;
    const Batch batch = pinned_.load(options);
    return {.timing = Timing::of({watch.ms()}),
            .raw_bytes = total_bytes(work_.data.buffers),
            .stored_bytes = batch.stored_bytes(),
            .verified =
                work_.gpu.matches(device_buffers(batch, sizes_of(work_.data.buffers)), work_.data.buffers)};
  }

 private:
  Batch load(const Table& table, const Tuning& tuning) const {
    detail::Loader loader(detail::table_source(table), raw_layout_options(work_.gpu), tuning);
    return detail::make_batch(loader.load(loader.selection().row_groups));
  }

  // A link's speed wanders, so the subjects take turns. Each is then verified in runs of its own.
  void add_calls(const std::string& name, const Table& table, const Subjects& subjects) const {
    std::vector<std::vector<double>> times(subjects.size());
    for (unsigned run = 0; run <= work_.settings.runs; ++run) {
      for (std::size_t i = 0; i < subjects.size(); ++i) {
        const Arena::Scope scope(work_.gpu.arena());
        const double ms = wall_ms([&] { load(table, subjects[i].second); });
        if (run > 0) times[i].push_back(ms);
      }
    }
    for (std::size_t i = 0; i < subjects.size(); ++i) {
      report_.add({"tuning", name, subjects[i].first}, [&] {
        Result result = measure_call(
            work_, [&] { return load(table, subjects[i].second); }, work_.data.rows, work_.data.buffers);
        result.timing = Timing::of(times[i]);
        return result;
      });
    }
  }

  Workload& work_;
  Report& report_;
  Table table_;
  Table pinned_ = table_.pin(Device::cuda());
  Table uploaded_ = table_.upload();
};

void measure_light_pass(Workload& work, Report& report) {
  const ColdCard cold(work.settings);
  const Loads loads(work, report);
  report.add({"tuning", "first-load", "untuned"}, [&] { return loads.first_load(false); });
  report.add({"tuning", "light-pass", "light"}, [&] { return loads.first_load(true); });
  loads.add({{"light", detail::tuning_of(*Card::open(0))}});
}

Result measure_full_pass(const Workload& work, const Loads& loads) {
  const Arena::Scope scope(work.gpu.arena());
  LoadOptions options = raw_layout_options(work.gpu);
  options.allocator = nullptr;  // the arena takes nothing back
  const TuneReport tuned = tune({&loads.table(), 1}, options);
  std::uint64_t candidates = 0;
  std::uint64_t rejected = 0;
  for (const TunedSetting& setting : tuned.settings) {
    log(fmt::format("{:.3f} to {:.3f} ms, {}: {}", setting.seconds_before * 1e3, setting.seconds_after * 1e3,
                    setting.subject, setting.after));
    candidates += setting.candidates;
    rejected += setting.rejected;
  }
  Result result = loads.first_load(false);
  result.timing = Timing::of({tuned.seconds * 1e3});
  result.fields = {{"candidates", candidates},
                   {"rejected", rejected},
                   {"link_gb_per_s", tuned.speeds.link_bytes_per_second / 1e9},
                   {"decode_factor", tuned.speeds.decode_factor}};
  return result;
}

// The default, the tuned and the best of all schedules, timed afresh side by side on the tuner's own sample.
void measure_exhaustive(const Workload& work, const Table& table, Report& report) {
  const Phase phase("exhaustive search");
  const Arena::Scope scope(work.gpu.arena());
  Card& card = *Card::open(0);
  const LoadOptions options = raw_layout_options(work.gpu);
  const auto& source = detail::table_source(table);
  detail::Rehearsal rehearsal(source,
                              detail::sample_within(*source, detail::select(source->footer(), options), card,
                                                    detail::PassSizes().rehearsal_bytes),
                              options);
  detail::ScheduleSearch search(rehearsal, [](const detail::KernelUse&) { return true; });
  search.exhaust();
  const std::vector<detail::ScheduleSearch::Result> bests = search.decide();

  const Names subjects{"untuned", "zipflow", "exhaustive"};
  detail::Lineup lineup(rehearsal.kernels().size());
  for (const auto& best : bests) {
    const detail::KernelUse& use = rehearsal.kernels()[best.kernel];
    lineup[best.kernel] = {use.scheduled->schedule, card.schedules().find(*use.generic).kernel->schedule,
                           best.schedule};
  }
  const detail::Timings timings = rehearsal.time(lineup, work.settings.runs);
  for (const auto& best : bests) {
    const std::string column = best.setting.subject.substr(0, best.setting.subject.find(':'));
    for (std::size_t i = 0; i < subjects.size(); ++i) {
      const detail::Schedule& schedule = lineup[best.kernel][i];
      const double ms = timings[best.kernel].at(schedule) * 1e3;
      const Fields fields{
          {"schedule", detail::describe_schedule(rehearsal.kernels()[best.kernel].generic->shape, schedule)},
          {"kernel", best.setting.subject},
          {"pattern", best.setting.kind},
          {"schedules", best.setting.candidates},
          {"rejected", best.setting.rejected}};
      report.add({"tuning", fmt::format("kernel {}/{}", best.kernel, column), subjects[i]}, [&] {
        return Result{.timing = {ms, ms, ms, work.settings.runs},
                      .verified = ms != detail::rejected_time,
                      .fields = fields};
      });
    }
  }
}

}  // namespace

void measure_tuning(Workload& work, Report& report) {
  const Phase phase("tuning");
  if (work.settings.wants("light")) measure_light_pass(work, report);
  const ColdCard cold(work.settings);
  const Loads loads(work, report);
  report.add({"tuning", "full-pass", "zipflow"}, [&] { return measure_full_pass(work, loads); });

  const auto changed = [tuned = detail::tuning_of(*Card::open(0))](bool Tuning::*choice, bool value) {
    Tuning tuning = tuned;
    tuning.*choice = value;
    return tuning;
  };
  loads.add({{"zipflow", detail::tuning_of(*Card::open(0))},
             {"untuned", {.tuned_schedules = false}},
             {"unfused", changed(&Tuning::fuse, false)},
             {"no-overlap", changed(&Tuning::overlap, false)},
             {"zipflow-direct", changed(&Tuning::read_host_directly, true)}});
  // It takes minutes, so only if it is named.
  if (contains(work.settings.subjects, "exhaustive")) measure_exhaustive(work, loads.table(), report);
}

}  // namespace zipflow::bench
