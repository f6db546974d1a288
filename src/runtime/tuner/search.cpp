#include "runtime/tuner/search.hpp"

#include "base/error.hpp"
#include "device/race.hpp"

namespace zipflow::detail {
namespace {

constexpr unsigned heat_runs = 3;
constexpr unsigned final_runs = 9;
constexpr std::size_t finalists = 3;
constexpr unsigned most_waves = 6;
constexpr std::size_t glances_a_kernel = 4;

// With fewer than an eighth of its threads, a processor cannot hide the time of its loads.
std::vector<Schedule> without_idle(const Shape& shape, std::vector<Schedule> schedules,
                                   const CardLimits& limits) {
  std::erase_if(schedules, [&](const Schedule& schedule) {
    return 8 * resident_threads(shape, schedule, limits) < limits.threads;
  });
  return schedules;
}

std::vector<Schedule> neighbours_of(const Shape& shape, const Schedule& from, const CardLimits& limits) {
  std::vector<Schedule> schedules;
  for (const Knob& knob : all_knobs())
    std::ranges::copy(turn_knob(shape, from, knob, limits), std::back_inserter(schedules));
  return without_idle(shape, schedules, limits);
}

// The neighbours that have most often won, in that order.
std::vector<Schedule> likeliest_near(const Shape& shape, const Schedule& from, const CardLimits& limits) {
  constexpr u32 ample_registers = 64;
  const std::vector<Schedule> neighbours = neighbours_of(shape, from, limits);
  std::vector<Schedule> likeliest;
  for (const auto& [member, value] : {std::pair{&Schedule::threads, 2 * from.threads},
                                      {&Schedule::scan_values, 2 * from.scan_values},
                                      {&Schedule::registers, from.registers == 0 ? ample_registers : 0},
                                      {&Schedule::threads, from.threads / 2},
                                      {&Schedule::scan_values, from.scan_values / 2},
                                      {&Schedule::store_units, 1}}) {
    // Another knob may have pulled this one along, and its own turn comes later.
    const auto found = std::ranges::find(neighbours.rbegin(), neighbours.rend(), value, member);
    if (found != neighbours.rend() && from.*member != value) likeliest.push_back(*found);
  }
  return likeliest;
}

std::string subject_of(const KernelUse& use, const Work& work) {
  const Field* column = work.tasks[use.task].place.column;
  std::string text = column != nullptr ? column->name + ":" : "a shared table:";
  for (const Stage& stage : use.generic->shape.stages) {
    const std::string word = fmt::format(" {}", stage.step->name);
    if (text.find(word) == std::string::npos) text += word;
  }
  return text;
}

}  // namespace

bool is_worth_timing(const KernelUse& use, const CardLimits& limits) {
  constexpr u64 least_tiles_a_processor = 4;
  return use.tiles >= least_tiles_a_processor * limits.processors && use.tiles >= 2 * use.chunks;
}

ScheduleSearch::ScheduleSearch(Rehearsal& rehearsal, const std::function<bool(const KernelUse&)>& wanted)
    : rehearsal_(rehearsal), limits_(rehearsal.card().limits()), timings_(rehearsal.kernels().size()) {
  for (u32 kernel = 0; kernel < timings_.size(); ++kernel) {
    const KernelUse& use = rehearsal.kernels()[kernel];
    if (is_worth_timing(use, limits_) && wanted(use)) kernels_.push_back(kernel);
  }
  run_wave([&](u32 kernel) { return std::vector{default_of(kernel)}; });
  std::ranges::stable_sort(kernels_, std::greater(),
                           [&](u32 kernel) { return timings_[kernel].begin()->second; });
}

bool ScheduleSearch::run_wave(const std::function<std::vector<Schedule>(u32)>& candidates,
                              Deadline deadline) {
  Lineup lineup(timings_.size());
  for (const u32 kernel : kernels_) {
    for (const Schedule& schedule : candidates(kernel)) {
      if (!timings_[kernel].contains(schedule) && std::ranges::count(lineup[kernel], schedule) == 0)
        lineup[kernel].push_back(schedule);
    }
  }
  Timings found = rehearsal_.time(lineup, heat_runs, deadline);
  const bool any = std::ranges::any_of(found, [](const auto& times) { return !times.empty(); });
  for (const u32 kernel : kernels_) timings_[kernel].merge(found[kernel]);
  return any;
}

std::vector<Schedule> ScheduleSearch::leaders_of(u32 kernel, std::size_t count) const {
  std::vector<Schedule> leaders{default_of(kernel)};
  for (const auto& [schedule, seconds] : timings_[kernel]) {
    if (seconds != rejected_time && schedule != leaders[0]) leaders.push_back(schedule);
  }
  std::ranges::stable_sort(leaders, {},
                           [&](const Schedule& schedule) { return timings_[kernel].at(schedule); });
  leaders.resize(std::min(leaders.size(), count));
  return leaders;
}

void ScheduleSearch::glance(std::size_t most_candidates) {
  run_wave([&](u32 kernel) {
    std::vector<Schedule> schedules = likeliest_near(shape_of(kernel), default_of(kernel), limits_);
    schedules.resize(std::min({schedules.size(), glances_a_kernel, most_candidates}));
    most_candidates -= schedules.size();
    return schedules;
  });
}

void ScheduleSearch::descend(Deadline deadline) {
  // Where the best has no new neighbours, the runner-up may lead somewhere else.
  const auto around_a_leader = [&](u32 kernel) {
    std::vector<Schedule> schedules;
    for (const Schedule& leader : leaders_of(kernel, 2)) {
      if (schedules.empty()) schedules = neighbours_of(shape_of(kernel), leader, limits_);
      std::erase_if(schedules, [&](const Schedule& schedule) { return timings_[kernel].contains(schedule); });
    }
    return schedules;
  };
  for (unsigned wave = 0; wave < most_waves && run_wave(around_a_leader, deadline);) ++wave;
}

void ScheduleSearch::exhaust() {
  run_wave([&](u32 kernel) { return every_schedule(shape_of(kernel), limits_); });
}

std::vector<ScheduleSearch::Result> ScheduleSearch::decide() {
  Lineup lineup(timings_.size());
  for (const u32 kernel : kernels_) {
    lineup[kernel] = leaders_of(kernel, finalists);
    if (std::ranges::count(lineup[kernel], default_of(kernel)) == 0)
      lineup[kernel].push_back(default_of(kernel));
  }
  const Timings finals = rehearsal_.time(lineup, final_runs);
  std::vector<Result> results;
  for (const u32 kernel : kernels_) {
    if (finals[kernel].at(default_of(kernel)) == rejected_time)
      fail(ErrorCode::device, "a kernel that ran a moment ago no longer does");
    results.push_back(result_of(kernel, finals[kernel]));
  }
  return results;
}

ScheduleSearch::Result ScheduleSearch::result_of(u32 kernel, const std::map<Schedule, double>& finals) const {
  const Shape& shape = shape_of(kernel);
  const double before = finals.at(default_of(kernel));
  const auto fastest = std::ranges::min_element(finals, {}, [](const auto& entry) { return entry.second; });
  const Schedule& winner = fastest->second < winning_share * before ? fastest->first : default_of(kernel);
  const auto is_rejected = [](const auto& entry) { return entry.second == rejected_time; };
  return {kernel,
          winner,
          {.kind = std::string(name_of(pattern_of(shape))),
           .subject = subject_of(rehearsal_.kernels()[kernel], rehearsal_.work()),
           .before = describe_schedule(shape, default_of(kernel)),
           .after = describe_schedule(shape, winner),
           .seconds_before = before,
           .seconds_after = finals.at(winner),
           .candidates = timings_[kernel].size(),
           .rejected = static_cast<std::size_t>(std::ranges::count_if(timings_[kernel], is_rejected))}};
}

}  // namespace zipflow::detail
