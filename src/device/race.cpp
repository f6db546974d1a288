#include "device/race.hpp"

#include "base/error.hpp"

namespace zipflow::detail {
namespace {

// By candidate. One that was dropped has none.
std::vector<std::vector<double>> time_candidates(const Race& race) {
  std::vector<std::vector<double>> times(race.candidates.size());
  for (unsigned round = 0; round <= race.rounds; ++round) {
    for (std::size_t i = 0; i < times.size(); ++i) {
      try {
        if (times[i].size() == round) times[i].push_back(race.trial(race.candidates[i]));
      } catch (const Error& error) {
        if (i == 0 || error.code() == ErrorCode::cancelled) throw;
        times[i].clear();
      }
    }
  }
  return times;
}

// In three rounds of four, since a link's speed wanders by more than most settings gain.
bool mostly_beats(std::span<const double> times, std::span<const double> others) {
  std::size_t wins = 0;
  for (std::size_t round = 1; round < times.size(); ++round) wins += times[round] < others[round] ? 1 : 0;
  return 4 * wins >= 3 * (times.size() - 1);
}

}  // namespace

TunedSetting run_race(Card& card, const Race& race) {
  const std::vector<std::vector<double>> times = time_candidates(race);
  const auto seconds = [&](std::size_t i) { return median_of({times[i].begin() + 1, times[i].end()}); };
  std::size_t winner = 0;
  std::size_t rejected = 0;
  for (std::size_t i = 1; i < times.size(); ++i) {
    if (times[i].empty()) {
      ++rejected;
    } else if (seconds(i) < std::min(winning_share * seconds(0), seconds(winner)) &&
               mostly_beats(times[i], times[0])) {
      winner = i;
    }
  }
  card.tuned().keep(race.key, race.candidates[winner]);
  return {.kind = "pipeline",
          .subject = race.subject,
          .before = race.describe(race.candidates[0]),
          .after = race.describe(race.candidates[winner]),
          .seconds_before = seconds(0),
          .seconds_after = seconds(winner),
          .candidates = times.size(),
          .rejected = rejected};
}

Choice winner_of(Card& card, const std::string& key, std::span<const Choice> candidates) {
  const std::optional<Choice> kept = card.tuned().find(key);
  return kept && std::ranges::count(candidates, *kept) != 0 ? *kept : candidates[0];
}

double seconds_of(Gpu& gpu, Stream stream, const std::function<void()>& work) {
  StreamGuard guard(gpu, stream);
  const OwnedEvent start = gpu.record_moment(stream);
  work();
  const OwnedEvent end = gpu.record_moment(stream);
  guard.finish();
  return gpu.seconds_between(start.get(), end.get());
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2];
}

}  // namespace zipflow::detail
