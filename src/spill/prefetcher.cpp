#include "spill/prefetcher.hpp"

namespace zipflow::detail {

Prefetcher::~Prefetcher() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Prefetcher::add(ManagedBuffer& buffer) {
  const std::lock_guard lock(mutex_);
  if (wanted_.insert(&buffer).second) queue_.push_back(&buffer);
  changed_.notify_all();
}

void Prefetcher::forget(ManagedBuffer& buffer) noexcept {
  std::unique_lock lock(mutex_);
  wanted_.erase(&buffer);
  changed_.wait(lock, [&] { return current_ != &buffer; });
}

void Prefetcher::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
    if (stopping_) return;
    ManagedBuffer* buffer = queue_.front();
    queue_.pop_front();
    if (wanted_.erase(buffer) == 0) continue;
    current_ = buffer;
    lock.unlock();
    try {
      restore_(*buffer);
    } catch (...) {  // NOLINT(bugprone-empty-catch): its lease will try again, and report
    }
    lock.lock();
    current_ = nullptr;
    changed_.notify_all();
  }
}

}  // namespace zipflow::detail
