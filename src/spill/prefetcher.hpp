// A thread that restores buffers ahead of their leases, in the order asked. It owns none of them, so the
// manager is never destroyed on it.
#pragma once

#include <deque>
#include <thread>
#include <unordered_set>

#include "spill/ledger.hpp"

namespace zipflow::detail {

class Prefetcher {
 public:
  explicit Prefetcher(std::function<void(ManagedBuffer&)> restore)
      : restore_(std::move(restore)), thread_([this] { work(); }) {}
  ~Prefetcher();

  void add(ManagedBuffer& buffer);
  // Waits if it is being restored.
  void forget(ManagedBuffer& buffer) noexcept;

 private:
  void work();

  std::function<void(ManagedBuffer&)> restore_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<ManagedBuffer*> queue_;
  std::unordered_set<ManagedBuffer*> wanted_;  // the rest of the queue may be gone
  ManagedBuffer* current_ = nullptr;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace zipflow::detail
