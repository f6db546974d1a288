// Waiting without the kernel's help. Waking a thread can take as long as the link does for 4 MiB, and threads
// that sleep on one lock wake one after another.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace zipflow::detail::live {

using Clock = std::chrono::steady_clock;

// Returns false if `done` is still false after that long.
template <class Done>
bool spin_until(const Done& done, Clock::duration limit) {
  if (done()) return true;
  for (const Clock::time_point end = Clock::now() + limit; Clock::now() < end;) {
    if (done()) return true;
  }
  return false;
}

// A long wait leaves the core to others, among them the thread that is waited for.
template <class Done>
void poll_until(const Done& done) {
  using namespace std::chrono_literals;
  if (spin_until(done, 200us)) return;
  while (!done()) std::this_thread::sleep_for(20us);
}

// For what takes about a microsecond.
class BriefLock {
 public:
  bool try_lock() {
    return !held_.load(std::memory_order_relaxed) && !held_.exchange(true, std::memory_order_acquire);
  }
  void lock() {
    poll_until([&] { return try_lock(); });
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

}  // namespace zipflow::detail::live
