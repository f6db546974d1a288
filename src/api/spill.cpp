#include "zipflow/spill.hpp"

#include "base/error.hpp"
#include "spill/manager.hpp"

namespace zipflow {

using namespace detail;

struct detail::HandleState {
  HandleState(std::shared_ptr<Manager> owner, u64 bytes, const BufferOptions& options)
      : manager(std::move(owner)), size(bytes) {
    buffer.contents.size = bytes;
    buffer.width = options.width;
    manager->add(buffer, options.priority);
  }
  ~HandleState() { manager->remove(buffer); }

  const std::shared_ptr<Manager> manager;
  const u64 size;
  ManagedBuffer buffer;
};

struct detail::LeaseState {
  LeaseState(std::shared_ptr<HandleState> leased, Stream used)
      : handle(std::move(leased)), stream(used), pin(handle->manager->pin(handle->buffer)) {}
  ~LeaseState() {
    Manager& manager = *handle->manager;
    manager.ledger().unpin(handle->buffer, waited, fence_after(manager.backend(), stream));
  }

  const std::shared_ptr<HandleState> handle;
  Stream stream;
  Pin pin;
  Fences waited;
};

SpillLease::SpillLease(std::unique_ptr<LeaseState> state) : state_(std::move(state)) {}
SpillLease::SpillLease(SpillLease&&) noexcept = default;
SpillLease& SpillLease::operator=(SpillLease&&) noexcept = default;
SpillLease::~SpillLease() = default;

std::byte* SpillLease::data() const {
  return state_ ? reinterpret_cast<std::byte*>(state_->pin.data) : nullptr;
}
std::size_t SpillLease::size() const { return state_ ? state_->handle->size : 0; }

std::size_t SpillHandle::size() const { return state_->size; }
Tier SpillHandle::tier() const { return state_->manager->ledger().tier(state_->buffer); }
void SpillHandle::set_priority(int priority) const {
  state_->manager->ledger().set_priority(state_->buffer, priority);
}
void SpillHandle::prefetch() const { state_->manager->prefetch(state_->buffer); }
void SpillHandle::spill(Tier tier) const { state_->manager->spill(state_->buffer, tier); }

SpillLease SpillHandle::lease(Stream stream) const {
  auto lease = std::make_unique<LeaseState>(state_, stream);
  wait_for(state_->manager->backend(), lease->pin.fences, stream);
  lease->waited = std::move(lease->pin.fences);
  return SpillLease(std::move(lease));
}

SpillManager::SpillManager(const SpillOptions& options)
    : SpillManager(Manager::open(options, SpillMachine::open(options.device))) {}

Device SpillManager::device() const { return manager_->device(); }

SpillHandle SpillManager::allocate(std::size_t bytes, const BufferOptions& options) const {
  if (!is_valid_width(options.width))
    fail(ErrorCode::invalid_argument, "an element's width is 1, 2, 4 or 8 bytes, or 0 to guess, not {}",
         options.width);
  return SpillHandle(std::make_shared<HandleState>(manager_, bytes, options));
}

SpillHandle SpillManager::copy(const void* data, std::size_t bytes, const BufferOptions& options,
                               Stream stream) const {
  if (data == nullptr && bytes != 0)
    fail(ErrorCode::invalid_argument, "cannot copy {} bytes from a null pointer", bytes);
  SpillHandle handle = allocate(bytes, options);
  if (bytes != 0) manager_->backend().copy(handle.lease(stream).data(), data, bytes, stream);
  return handle;
}

std::shared_ptr<Allocator> SpillManager::allocator() const { return manager_; }
std::size_t SpillManager::try_free(std::size_t bytes) const { return manager_->try_free(bytes); }
std::size_t SpillManager::trim(std::size_t bytes) const { return manager_->trim(bytes); }
bool SpillManager::reclaim(std::size_t bytes) const { return manager_->reclaim(bytes) != 0; }
SpillCounters SpillManager::counters() const { return manager_->counters(); }

}  // namespace zipflow
