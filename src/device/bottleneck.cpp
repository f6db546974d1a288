// From spans to the share of the time that each resource was busy. The CPU is as busy as its threads are on
// average; anything else is busy whenever any of its spans is open.
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "device/timeline.hpp"

namespace zipflow::detail {
namespace {

constexpr double least_listed_share = 0.01;
// Of its resource's work, for an activity to be part of the resource's name.
constexpr double least_named_part = 0.1;

using Intervals = std::vector<std::pair<double, double>>;

double length_of_union(Intervals intervals) {
  std::ranges::sort(intervals);
  double length = 0;
  double reached = std::numeric_limits<double>::lowest();
  for (const auto& [start, end] : intervals) {
    length += std::max(0.0, end - std::max(start, reached));
    reached = std::max(reached, end);
  }
  return length;
}

// A thread does one thing at a time, so a span gives up the time of those inside it.
std::vector<TimedSpan> innermost_parts(std::vector<TimedSpan> spans) {
  std::ranges::sort(spans, {},
                    [](const TimedSpan& span) { return std::tuple(span.track, span.start, -span.end); });
  std::vector<TimedSpan> parts;
  std::vector<TimedSpan> open;
  const auto close = [&] {
    parts.push_back(open.back());
    open.pop_back();
  };
  for (const TimedSpan& span : spans) {
    while (!open.empty() && (open.back().track != span.track || open.back().end <= span.start)) close();
    if (!open.empty()) parts.emplace_back(open.back()).end = span.start;
    if (!open.empty()) open.back().start = span.end;
    open.push_back(span);
  }
  while (!open.empty()) close();
  return parts;
}

std::vector<TimedSpan> work_in(const TimedCall& call) {
  const auto is_on_stream = [](const TimedSpan& span) { return info_of(span.activity).is_on_stream(); };
  std::vector<TimedSpan> on_threads;
  std::ranges::remove_copy_if(call.spans, std::back_inserter(on_threads), is_on_stream);
  std::vector<TimedSpan> work = innermost_parts(std::move(on_threads));
  std::ranges::copy_if(call.spans, std::back_inserter(work), is_on_stream);
  for (TimedSpan& span : work) {
    span.start = std::max(span.start, call.start);
    span.end = std::min(span.end, call.end);
  }
  std::erase_if(work, [](const TimedSpan& span) {
    return span.end <= span.start || info_of(span.activity).resource == Resource::none;
  });
  return work;
}

struct ResourceUse {
  Intervals intervals;
  std::map<Activity, double> by_activity;
  double seconds = 0;

  std::string doing() const {
    std::vector<const char*> words;
    for (const auto& [activity, own] : by_activity) {
      if (own >= least_named_part * seconds) words.push_back(info_of(activity).doing);
    }
    return fmt::to_string(fmt::join(words, " and "));
  }
};

struct TimeUse {
  std::map<Resource, ResourceUse> resources;
  Intervals calls;
  Intervals work;
  double thread_seconds = 0;  // that the threads which worked were there for
  std::size_t most_threads = 0;

  void add(const TimedCall& call) {
    std::set<u32> threads;
    for (const TimedSpan& span : work_in(call)) {
      const Resource resource = info_of(span.activity).resource;
      ResourceUse& use = resources[resource];
      use.intervals.push_back(work.emplace_back(span.start, span.end));
      use.by_activity[span.activity] += span.end - span.start;
      use.seconds += span.end - span.start;
      if (resource == Resource::cpu) threads.insert(span.track);
    }
    calls.emplace_back(call.start, call.end);
    thread_seconds += (call.end - call.start) * std::max<std::size_t>(threads.size(), 1);
    most_threads = std::max(most_threads, threads.size());
  }

  std::string name_of(Resource resource) const {
    switch (resource) {
      case Resource::link:
        return "the link";
      case Resource::gpu:
        return resources.at(resource).doing() + " on the GPU";
      case Resource::cpu:
        return fmt::format("{} on {} thread{}", resources.at(resource).doing(), most_threads,
                           most_threads == 1 ? "" : "s");
      case Resource::compiler:
        return "compiling";
      case Resource::tuner:
        return "tuning";
      case Resource::input:
        return "the input stream";
      default:
        return "host set-up";
    }
  }
};

std::string seconds_in_words(double seconds) {
  if (seconds >= 1) return fmt::format("{:.2f} s", seconds);
  return fmt::format("{:.{}f} ms", seconds * 1e3, seconds < 1e-3 ? 3 : 1);
}

}  // namespace

std::string name_bottleneck(std::span<const TimedCall> calls) {
  TimeUse time;
  for (const TimedCall& call : calls) time.add(call);
  const double seconds = length_of_union(time.calls);
  if (seconds <= 0) return "bottleneck: none, since nothing was recorded";

  std::multimap<double, std::string, std::greater<>> shares;
  for (const auto& [resource, use] : time.resources) {
    shares.emplace(resource == Resource::cpu ? use.seconds / time.thread_seconds
                                             : length_of_union(use.intervals) / seconds,
                   time.name_of(resource));
  }
  // Such as a wait for earlier work on the caller's stream.
  const double idle = 1 - length_of_union(time.work) / seconds;
  std::string line = fmt::format("bottleneck: elsewhere, with nothing busy for {:.0f}%", 100 * idle);
  if (!shares.empty() && shares.begin()->first >= idle) {
    const auto busiest = shares.extract(shares.begin());
    line = fmt::format("bottleneck: {}, busy {:.0f}%", busiest.mapped(), 100 * busiest.key());
  }
  line += " of " + seconds_in_words(seconds);

  std::vector<std::string> others;
  for (const auto& [share, name] : shares) {
    if (share >= least_listed_share) others.push_back(fmt::format("{} {:.0f}%", name, 100 * share));
  }
  return others.empty() ? line : fmt::format("{} ({})", line, fmt::join(others, ", "));
}

}  // namespace zipflow::detail
