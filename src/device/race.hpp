// Times a few settings against each other, and keeps the fastest for the card.
#pragma once

#include <functional>

#include "device/card.hpp"
#include "zipflow/tune.hpp"

namespace zipflow::detail {

// A challenger must take at most this share of the default's time: smaller gains are mostly noise.
inline constexpr double winning_share = 0.98;

struct Race {
  std::string key;  // among the card's tuned settings
  std::string subject;
  std::vector<Choice> candidates;  // the default leads
  std::function<std::string(const Choice&)> describe;
  // Runs once, checks the output and returns the seconds. An Error drops the candidate; if that is the
  // default, or the error is a cancellation, it ends the race.
  std::function<double(const Choice&)> trial;
  unsigned rounds = 5;  // after one that warms up
};

// Candidates take turns, so that a link whose speed wanders treats them alike.
TunedSetting run_race(Card& card, const Race& race);

// The winner of that race if it is one of `candidates`, or else the first of them.
Choice winner_of(Card& card, const std::string& key, std::span<const Choice> candidates);

// On the card's clock, from now until all that `work` has queued on the stream is done.
double seconds_of(Gpu& gpu, Stream stream, const std::function<void()>& work);
// The lower of two middle values. There is at least one.
double median_of(std::vector<double> values);

}  // namespace zipflow::detail
