#include "zipflow/spill.hpp"

#include "api/arguments.hpp"
#include "base/error.hpp"
#include "spill/manager.hpp"

namespace zipflow {

using namespace detail;

struct detail::HandleState {
  HandleState(std::shared_ptr<Manager> owner, u64 bytes, unsigned width)
      : manager(std::move(owner)), size(bytes) {
    require_width(width);
    buffer.contents.size = bytes;
    buffer.width = width;
  }
  ~HandleState() { manager->remove(buffer); }

  const std::shared_ptr<Manager> manager;
  const u64 size;
  ManagedBuffer buffer;
  std::shared_future<void> stored;  // only after `start_store`
};

struct detail::LeaseState {
  LeaseState(std::shared_ptr<HandleState> leased, Stream used)
      : handle(std::move(leased)), stream(used), pin(handle->manager->pin(handle->buffer)) {}
  ~LeaseState() {
    Manager& manager = *handle->manager;
    if (is_lent) stream = manager.stream_after_all();
    manager.ledger().unpin(handle->buffer, waited, fence_after(manager.backend(), stream));
  }

  const std::shared_ptr<HandleState> handle;
  Stream stream;
  Pin pin;
  Fences waited;
  bool is_lent = false;
};

SpillLease::SpillLease(std::unique_ptr<LeaseState> state) : state_(std::move(state)) {}
SpillLease::SpillLease(SpillLease&&) noexcept = default;
SpillLease& SpillLease::operator=(SpillLease&&) noexcept = default;
SpillLease::~SpillLease() = default;

std::byte* SpillLease::data() const {
  return state_ ? reinterpret_cast<std::byte*>(state_->pin.data) : nullptr;
}
std::size_t SpillLease::size() const { return state_ ? state_->handle->size : 0; }

void SpillLease::lend() {
  if (state_) state_->is_lent = true;
}

std::size_t SpillHandle::size() const { return state_->size; }

void SpillHandle::wait() const {
  // Threads may share its state, but not one future.
  if (const std::shared_future<void> stored = state_->stored; stored.valid()) stored.get();
}

Tier SpillHandle::tier() const {
  wait();
  return state_->manager->ledger().tier(state_->buffer);
}

void SpillHandle::set_priority(int priority) const {
  wait();
  state_->manager->ledger().set_priority(state_->buffer, priority);
}

void SpillHandle::prefetch() const {
  wait();
  state_->manager->prefetch(state_->buffer);
}

void SpillHandle::spill(Tier tier) const {
  wait();
  state_->manager->spill(state_->buffer, tier);
}

SpillLease SpillHandle::lease(Stream stream) const {
  wait();
  auto lease = std::make_unique<LeaseState>(state_, stream);
  wait_for(state_->manager->backend(), lease->pin.fences, stream);
  lease->waited = std::move(lease->pin.fences);
  return SpillLease(std::move(lease));
}

void SpillHandle::read(void* to, Stream stream) const {
  wait();
  Manager& manager = *state_->manager;
  const std::span<u8> raw(static_cast<u8*>(to), size());
  manager.require_reach(raw, "the output");
  if (!raw.empty() && !manager.read_spilled(state_->buffer, raw, stream))
    manager.backend().copy(to, lease(stream).data(), raw.size(), stream);
}

SpillManager::SpillManager(const SpillOptions& options)
    : SpillManager(Manager::open(options, SpillMachine::open(options.device))) {}

Device SpillManager::device() const { return manager_->device(); }

SpillHandle SpillManager::allocate(std::size_t bytes, const BufferOptions& options) const {
  auto state = std::make_shared<HandleState>(manager_, bytes, options.width);
  manager_->add(state->buffer, options.priority);
  return SpillHandle(std::move(state));
}

SpillHandle SpillManager::copy(const void* data, std::size_t bytes, const BufferOptions& options,
                               Stream stream) const {
  if (data == nullptr && bytes != 0)
    fail(ErrorCode::invalid_argument, "cannot copy {} bytes from a null pointer", bytes);
  SpillHandle handle = allocate(bytes, options);
  if (bytes != 0) manager_->backend().copy(handle.lease(stream).data(), data, bytes, stream);
  return handle;
}

SpillHandle SpillManager::store(const void* data, std::size_t bytes, Tier tier, const BufferOptions& options,
                                Stream stream) const {
  const std::span<const u8> raw(static_cast<const u8*>(data), bytes);
  manager_->require_reach(raw, "the data");
  if (tier == Tier::device || bytes == 0) return copy(data, bytes, options, stream);
  auto state = std::make_shared<HandleState>(manager_, bytes, options.width);
  manager_->store(state->buffer, options.priority, {raw, stream}, tier);
  return SpillHandle(std::move(state));
}

SpillHandle SpillManager::start_store(const void* data, std::size_t bytes, Tier tier,
                                      const BufferOptions& options, Stream stream) const {
  if (bytes == 0) return allocate(0, options);
  const std::span<const u8> raw(static_cast<const u8*>(data), bytes);
  manager_->require_reach(raw, "the data");
  auto state = std::make_shared<HandleState>(manager_, bytes, options.width);
  state->stored = manager_->start_store(state->buffer, options.priority, {raw, stream}, tier);
  return SpillHandle(std::move(state));
}

std::shared_ptr<Allocator> SpillManager::allocator() const { return manager_; }
std::size_t SpillManager::try_free(std::size_t bytes) const { return manager_->try_free(bytes); }
std::size_t SpillManager::trim(std::size_t bytes) const { return manager_->trim(bytes); }
bool SpillManager::reclaim(std::size_t bytes) const { return manager_->reclaim(bytes) != 0; }
SpillCounters SpillManager::counters() const { return manager_->counters(); }

}  // namespace zipflow
