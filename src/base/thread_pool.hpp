// Threads for the length of one call into the library.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace zipflow::detail {

// The cores that this process may use if `requested` is 0.
unsigned thread_count(unsigned requested);

// Tasks start in the order given. The thread that waits works too, so a pool of one starts no thread.
// Only the thread that owns the pool may call it.
class ThreadPool {
 public:
  struct Job;

  explicit ThreadPool(unsigned threads) : threads_(thread_count(threads)) {}
  // Finishes the tasks that are running and drops the rest: declare the pool after what its tasks use.
  ~ThreadPool();

  unsigned size() const { return threads_; }

  // Starts task(0) to task(count - 1).
  std::shared_ptr<Job> start(std::size_t count, std::function<void(std::size_t)> task);
  // Throws the error of the lowest index that failed, which is the same at any thread count.
  void wait(Job& job);
  void run(std::size_t count, std::function<void(std::size_t)> task) { wait(*start(count, std::move(task))); }

 private:
  template <class Done>
  void work_until(const Done& done);

  unsigned threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::shared_ptr<Job>> queue_;
  std::vector<std::thread> workers_;
  std::size_t unfinished_ = 0;
  bool stopping_ = false;
};

}  // namespace zipflow::detail
