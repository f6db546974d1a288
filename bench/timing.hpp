// Clocks, medians and the log of where a benchmark's own time goes.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <string>
#include <utility>
#include <vector>

namespace zipflow::bench {

class Stopwatch {
 public:
  double ms() const { return std::chrono::duration<double, std::milli>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

template <class Work>
double wall_ms(const Work& work) {
  const Stopwatch watch;
  work();
  return watch.ms();
}

struct Timing {
  double median_ms = 0;
  double min_ms = 0;
  double max_ms = 0;
  unsigned runs = 0;

  static Timing of(std::vector<double> times) {
    std::sort(times.begin(), times.end());
    const std::size_t count = times.size();
    return {(times[(count - 1) / 2] + times[count / 2]) / 2, times.front(), times.back(), unsigned(count)};
  }
};

// Calls `run` once to warm up, then `runs` times. It returns the milliseconds of the part that counts.
template <class Run>
Timing repeat(unsigned runs, const Run& run) {
  run();
  std::vector<double> times(runs);
  for (double& time : times) time = run();
  return Timing::of(std::move(times));
}

inline void log(const std::string& line) { std::fprintf(stderr, "# %s\n", line.c_str()); }

// Logs how long its scope took.
class Phase {
 public:
  explicit Phase(std::string name) : name_(std::move(name)) {}
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;
  ~Phase() {
    if (std::uncaught_exceptions() == 0)
      std::fprintf(stderr, "# %.1f s: %s\n", watch_.ms() / 1e3, name_.c_str());
  }

 private:
  std::string name_;
  Stopwatch watch_;
};

}  // namespace zipflow::bench
