// Notices that other programs are taking the cores. A thread that loses its core while it codes holds up the
// end of a transfer by a whole time slice, which is longer than many transfers are.
#pragma once

#include <ctime>

#include "live/polling.hpp"

namespace zipflow::detail::live {

// One for each transfer. What it finds holds for the process, for a while.
class Contention {
 public:
  template <class Work>
  void watch(const Work& work) {
    const Clock::time_point start = Clock::now();
    const Clock::duration used = thread_time();
    work();
    const Clock::time_point end = Clock::now();
    note(end - start, end - start - (thread_time() - used), end);
  }

  static bool is_high() { return Clock::now() < high_until.load(); }

 private:
  static Clock::duration thread_time() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }

  // Finding out again costs another stall, so that is put off for many times as long.
  void note(Clock::duration spell, Clock::duration lost, Clock::time_point end) {
    using namespace std::chrono_literals;
    constexpr int stalls_to_wait = 64;
    const Clock::rep watched = watched_ += spell.count();
    if (lost < 500us) return;
    lost_ += lost.count();
    if (4 * lost_ >= watched) high_until = end + stalls_to_wait * std::min<Clock::duration>(lost, 16ms);
  }

  static inline std::atomic<Clock::time_point> high_until;
  std::atomic<Clock::rep> watched_ = 0;
  std::atomic<Clock::rep> lost_ = 0;
};

}  // namespace zipflow::detail::live
