#include "zipflow/hand_off.hpp"

#include <mutex>
#include <unordered_map>

#include "api/arguments.hpp"
#include "runtime/loader.hpp"

namespace zipflow {

using namespace detail;

struct detail::LenderState {
  struct Block {
    Memory on_host;
    u64 loans_before = 0;
  };

  std::shared_ptr<Card> card;
  std::mutex mutex;
  std::unordered_map<void*, Block> blocks;
  u64 loans = 0;
};

LendingAllocator::LendingAllocator(Device device) : state_(std::make_shared<LenderState>(card_for(device))) {
  // Made now, since freeing cannot fail.
  if (state_->card) state_->card->freeing_stream();
}

void* LendingAllocator::allocate(std::size_t bytes, Stream stream) {
  const Memory on_host = state_->card ? nullptr : allocate_host(bytes);
  void* block = state_->card ? state_->card->gpu().allocate(std::max<u64>(bytes, 1), stream) : on_host.get();
  const std::lock_guard lock(state_->mutex);
  state_->blocks[block] = {on_host, state_->loans};
  return block;
}

void LendingAllocator::deallocate(void* block, std::size_t, Stream stream) noexcept {
  std::unique_lock lock(state_->mutex);
  const auto entry = state_->blocks.extract(block);
  const bool was_lent = entry.mapped().loans_before != state_->loans;
  lock.unlock();
  if (!state_->card) return;
  Gpu& gpu = state_->card->gpu();
  if (was_lent) {
    stream = state_->card->freeing_stream();
    gpu.wait_for_all(stream);
  }
  gpu.deallocate(block, stream);
}

void LendingAllocator::lend() {
  const std::lock_guard lock(state_->mutex);
  ++state_->loans;
}

Device locate(const void* address) { return gpu_holding(address).value_or(Device::cpu()); }

void finish(Device device, Stream stream) {
  if (const std::shared_ptr<Card> card = card_for(device)) card->gpu().finish_stream(stream);
}

void finish(const ArrowSchema& schema, const ArrowDeviceArray& array) { await_array(schema, array); }

void copy(std::span<const std::byte> from, std::span<std::byte> to, Device device, Stream stream) {
  if (from.size() != to.size())
    fail(ErrorCode::invalid_argument, "copy: the buffers have {} and {} bytes", from.size(), to.size());
  if (from.empty()) return;
  const Device copier = device.resolve();
  for (const void* address : {from.data(), static_cast<const std::byte*>(to.data())}) {
    const std::optional<Device> holder = gpu_holding(address);
    if (holder && *holder != copier)
      fail(ErrorCode::invalid_argument, "copy: a buffer is on {}, not on {}", holder->name(), copier.name());
  }
  const std::shared_ptr<Card> card = card_for(copier);
  if (!card) {
    std::memmove(to.data(), from.data(), from.size());
    return;
  }
  StreamGuard copying(card->gpu(), stream);
  card->gpu().copy(to.data(), from.data(), from.size(), stream);
  copying.finish();
}

}  // namespace zipflow
