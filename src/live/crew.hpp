// Threads that join a transfer as they wake, and are kept for the next. Unlike a ThreadPool's caller, a
// crew's never waits for a thread to start, and never sleeps.
#pragma once

#include <functional>
#include <memory>

namespace zipflow::detail::live {

class Crew {
 public:
  // Up to so many threads call `work`, which must not throw. None may, if the crew is dismissed first.
  Crew(unsigned helpers, std::function<void()> work);
  // Waits for those that have begun.
  ~Crew();
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  // No more join. Returns whether all that did have finished.
  bool dismiss();

 private:
  class Threads;
  Threads* threads_;
};

}  // namespace zipflow::detail::live
