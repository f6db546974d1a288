// A thread that stores buffers, or restores them ahead of their leases, in the order asked. It owns none of
// them, so the manager is never destroyed on it.
#pragma once

#include <deque>
#include <future>
#include <thread>
#include <unordered_map>

#include "spill/ledger.hpp"

namespace zipflow::detail {

class Errands {
 public:
  Errands() : thread_([this] { work(); }) {}
  ~Errands();

  // A buffer has one at a time: this replaces any that has not started.
  std::future<void> add(ManagedBuffer& buffer, std::function<void()> errand);
  // Waits if it has started.
  void forget(ManagedBuffer& buffer) noexcept;

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<ManagedBuffer*> queue_;  // those that are not wanted may be gone
  std::unordered_map<ManagedBuffer*, std::packaged_task<void()>> wanted_;
  ManagedBuffer* current_ = nullptr;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace zipflow::detail
