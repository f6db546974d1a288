#include "scan/gpu/device_queue.hpp"

#include "device/recorder.hpp"

namespace zipflow::detail::scans {

DeviceQueue::~DeviceQueue() {
  if (is_busy_) drain(card_.gpu(), job_.options.stream);
}

void DeviceQueue::clear(void* block, u64 bytes) {
  is_busy_ = true;
  if (bytes > 0) card_.gpu().clear(block, bytes, job_.options.stream);
}

void DeviceQueue::copy(void* to, const void* from, u64 bytes) {
  is_busy_ = true;
  if (bytes > 0) card_.gpu().copy(to, from, bytes, job_.options.stream);
}

Memory DeviceQueue::allocate_cleared(u64 bytes) {
  Memory block = job_.budget.allocate(bytes);
  clear(block.get(), bytes);
  return block;
}

Memory DeviceQueue::upload(const void* bytes, u64 size) {
  Memory block = job_.budget.allocate(size);
  u8* staged = pinned_.emplace_back(card_.borrow_pinned(size)).get();
  std::copy_n(static_cast<const u8*>(bytes), size, staged);
  copy(block.get(), staged, size);
  return block;
}

Memory DeviceQueue::download(const void* block, u64 bytes) {
  copy(pinned_.emplace_back(card_.borrow_pinned(bytes)).get(), block, bytes);
  return pinned_.back();
}

void DeviceQueue::run(const Work& work, std::size_t batch_size) {
  if (work.tasks.empty()) return;
  std::vector<TaskRange> batches;
  for (std::size_t first = 0; first < work.tasks.size(); first += batch_size)
    batches.push_back({first, std::min(first + batch_size, work.tasks.size())});
  const std::vector<u8> one_track(work.tasks.size());
  Launches launches = in_span(Activity::lower, [&] { return Launches(work, one_track, batches, card_, {}); });
  const Memory workspace = job_.budget.allocate(launches.workspace_bytes());
  const Stream stream = job_.options.stream;
  StreamGuard running(card_.gpu(), stream);
  launches.prepare(nullptr, workspace.get(), workspace.get() + padded(launches.table_bytes()),
                   job_.options.threads, stream);
  const Tracks tracks(card_, stream, 1);
  for (std::size_t batch = 0; batch < batches.size(); ++batch) launches.launch(batch, tracks);
  in_span(Activity::wait, [&] { running.finish(); });
  if (launches.found_damage()) job_.input.fail_damaged();
}

void DeviceQueue::finish() {
  if (is_busy_) in_span(Activity::wait, [&] { card_.gpu().finish_stream(job_.options.stream); });
  is_busy_ = false;
  pinned_.clear();
}

}  // namespace zipflow::detail::scans
