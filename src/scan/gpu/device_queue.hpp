// A scan's own blocks on its GPU, filled and read in the order of its stream.
#pragma once

#include "runtime/launches.hpp"
#include "scan/engine.hpp"

namespace zipflow::detail::scans {

// What it has queued is done by the time that it is gone.
class DeviceQueue {
 public:
  DeviceQueue(const Job& job, Card& card) : job_(job), card_(card) {}
  DeviceQueue(const DeviceQueue&) = delete;
  DeviceQueue& operator=(const DeviceQueue&) = delete;
  ~DeviceQueue();

  const Job& job() const { return job_; }
  Card& card() const { return card_; }

  void clear(void* block, u64 bytes);
  void copy(void* to, const void* from, u64 bytes);
  Memory allocate_cleared(u64 bytes);
  Memory upload(const void* bytes, u64 size);
  // Pinned, and valid after `finish`.
  Memory download(const void* block, u64 bytes);
  // Runs tasks that fetch nothing, so many at a time, and waits for them.
  void run(const Work& work, std::size_t batch_size);
  void finish();

 private:
  const Job& job_;
  Card& card_;
  std::vector<Memory> pinned_;
  bool is_busy_ = false;
};

}  // namespace zipflow::detail::scans
