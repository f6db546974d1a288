#include "live/crew.hpp"

#include <unistd.h>

#include <condition_variable>
#include <utility>
#include <vector>

#include "live/polling.hpp"

namespace zipflow::detail::live {

// Never destroyed, so that nothing is joined while the process exits. There are as many as transfers have run
// at once.
class Crew::Threads {
 public:
  static Threads* borrow() {
    Idle& idle = Idle::get();
    const std::lock_guard lock(idle.mutex);
    // A child process has none of its parent's threads.
    if (std::exchange(idle.process, getpid()) != getpid()) idle.crews.clear();
    if (idle.crews.empty()) return new Threads;
    Threads* threads = idle.crews.back();
    idle.crews.pop_back();
    return threads;
  }

  void give_back() {
    work_ = nullptr;
    Idle& idle = Idle::get();
    const std::lock_guard lock(idle.mutex);
    idle.crews.push_back(this);
  }

  void start(unsigned helpers, std::function<void()> work) {
    work_ = std::move(work);
    seats_ = helpers;
    if (sleepers_ != 0) {
      const std::lock_guard lock(mutex_);
      if (helpers >= count_) called_.notify_all();
      for (unsigned k = 0; helpers < count_ && k < helpers; ++k) called_.notify_one();
    }
    try {
      for (; count_ < helpers; ++count_) std::thread([this] { serve(); }).detach();
    } catch (const std::exception&) {
      return;  // the system allows no more; these will do
    }
  }

  bool dismiss() {
    if (seats_ != 0) seats_ = 0;
    return working_ == 0;
  }

 private:
  struct Idle {
    std::mutex mutex;
    pid_t process = 0;
    std::vector<Threads*> crews;

    static Idle& get() {
      static Idle& idle = *new Idle;
      return idle;
    }
  };

  [[noreturn]] void serve() {
    while (true) {
      wait_for_a_seat();
      ++working_;  // before the seat is taken, so that a dismissal sees one or the other
      unsigned seats = seats_;
      while (seats != 0 && !seats_.compare_exchange_weak(seats, seats - 1)) {
      }
      if (seats != 0) work_();
      --working_;
    }
  }

  // Batches often follow each other at once.
  void wait_for_a_seat() {
    const auto is_called = [&] { return seats_ != 0; };
    if (spin_until(is_called, std::chrono::microseconds(500))) return;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    called_.wait(lock, is_called);
    --sleepers_;
  }

  std::function<void()> work_;
  unsigned count_ = 0;
  std::atomic<unsigned> seats_ = 0;
  std::atomic<unsigned> working_ = 0;
  std::atomic<unsigned> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable called_;
};

Crew::Crew(unsigned helpers, std::function<void()> work) : threads_(Threads::borrow()) {
  threads_->start(helpers, std::move(work));
}

Crew::~Crew() {
  poll_until([&] { return dismiss(); });
  threads_->give_back();
}

bool Crew::dismiss() { return threads_->dismiss(); }

}  // namespace zipflow::detail::live
