#include "spill/errands.hpp"

namespace zipflow::detail {

Errands::~Errands() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

std::future<void> Errands::add(ManagedBuffer& buffer, std::function<void()> errand) {
  std::packaged_task<void()> task(std::move(errand));
  std::future<void> done = task.get_future();
  const std::lock_guard lock(mutex_);
  if (!wanted_.contains(&buffer)) queue_.push_back(&buffer);
  wanted_.insert_or_assign(&buffer, std::move(task));
  changed_.notify_all();
  return done;
}

void Errands::forget(ManagedBuffer& buffer) noexcept {
  std::unique_lock lock(mutex_);
  wanted_.erase(&buffer);
  changed_.wait(lock, [&] { return current_ != &buffer; });
}

void Errands::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
    if (stopping_) return;
    ManagedBuffer* buffer = queue_.front();
    queue_.pop_front();
    auto errand = wanted_.extract(buffer);
    if (!errand) continue;
    current_ = buffer;
    lock.unlock();
    errand.mapped()();
    errand = {};
    lock.lock();
    current_ = nullptr;
    changed_.notify_all();
  }
}

}  // namespace zipflow::detail
