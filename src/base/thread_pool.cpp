#include "base/thread_pool.hpp"

#include <sched.h>

#include <algorithm>
#include <system_error>

namespace zipflow::detail {

struct ThreadPool::Job {
  std::function<void(std::size_t)> task;
  std::size_t count = 0;
  std::size_t started = 0;
  std::size_t finished = 0;
  std::size_t failed_index = 0;
  std::exception_ptr error;
};

unsigned thread_count(unsigned requested) {
  if (requested != 0) return requested;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1U, std::thread::hardware_concurrency());
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

template <class Done>
void ThreadPool::work_until(const Done& done) {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return done() || !queue_.empty(); });
    if (done()) return;
    const std::shared_ptr<Job> job = queue_.front();
    const std::size_t index = job->started++;
    if (job->started == job->count) queue_.pop_front();

    if (!job->error) {
      std::exception_ptr error;
      lock.unlock();
      try {
        job->task(index);
      } catch (...) {
        error = std::current_exception();
      }
      lock.lock();
      if (error && (!job->error || index < job->failed_index)) {
        job->error = error;
        job->failed_index = index;
      }
    }
    --unfinished_;
    if (++job->finished == job->count) changed_.notify_all();
  }
}

std::shared_ptr<ThreadPool::Job> ThreadPool::start(std::size_t count, std::function<void(std::size_t)> task) {
  auto job = std::make_shared<Job>(Job{std::move(task), count});
  if (count == 0) return job;
  std::size_t useful_threads = 0;
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(job);
    unfinished_ += count;
    useful_threads = std::min<std::size_t>(threads_, unfinished_);
  }
  changed_.notify_all();
  try {
    while (workers_.size() + 1 < useful_threads) {
      workers_.emplace_back([this] { work_until([this] { return stopping_; }); });
    }
  } catch (const std::system_error&) {
    threads_ = workers_.size() + 1;  // the system allows no more; these will do
  }
  return job;
}

void ThreadPool::wait(Job& job) {
  work_until([&] { return job.finished == job.count; });
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace zipflow::detail
