#include "spill/manager.hpp"

namespace zipflow::detail {

Manager::Manager(const SpillOptions& options, SpillMachine machine)
    : settings_(options, std::move(machine)),
      pool_(backend(), settings_.device_budget, settings_.slab_bytes),
      spiller_(settings_, pool_, ledger_),
      errand_stream_(make_stream(backend())) {}

SpillManager Manager::open(const SpillOptions& options, SpillMachine machine) {
  return SpillManager(std::make_shared<Manager>(options, std::move(machine)));
}

SpillCounters Manager::counters() const {
  const auto with_arrivals = [&](Tier tier, TierCounters counters) {
    const TierCounters counted = ledger_.counters(tier);
    counters.raw_bytes = counted.raw_bytes;
    counters.arrivals = counted.arrivals;
    return counters;
  };
  const auto outer = [&](Tier tier) { return with_arrivals(tier, spiller_.outer_counters(tier)); };
  const PoolUsage usage = pool_.usage();
  TierCounters compressed = ledger_.counters(Tier::compressed);
  compressed.budget = settings_.compressed_budget;
  return {.device = with_arrivals(Tier::device, {pool_.budget(), usage.used, usage.peak}),
          .compressed = compressed,
          .pinned = outer(Tier::pinned),
          .pageable = outer(Tier::pageable),
          .disk = outer(Tier::disk),
          .pool_bytes = usage.held,
          .free_bytes = usage.held - std::min(usage.held, usage.occupied),
          .reserve_bytes = spiller_.reserve_bytes()};
}

// `accept` enters the block in the ledger before anyone can look for room.
template <class Accept>
void Manager::admit(u64 bytes, const Accept& accept) {
  if (bytes == 0) return accept(Block());
  if (const std::shared_lock quick{admission_, std::try_to_lock}) {
    if (Block block = pool_.take_mapped(bytes)) return accept(std::move(block));
  }
  const std::lock_guard turn(turn_);
  const std::lock_guard alone(admission_);
  accept(spiller_.make_room(bytes));
}

void Manager::add(ManagedBuffer& buffer, int priority) {
  admit(buffer.contents.size, [&](Block block) {
    buffer.contents.block = std::move(block);
    ledger_.add(buffer, priority);
  });
}

RoomMaker Manager::room_maker() {
  return [this](u64 bytes) {
    const std::lock_guard alone(admission_);
    return spiller_.make_room(bytes);
  };
}

void Manager::store(ManagedBuffer& buffer, int priority, OutsideBytes source, Tier tier) {
  const std::lock_guard turn(turn_);
  const Ledger::Claim claim = ledger_.claim_new(buffer, priority);
  spiller_.store(buffer, source, tier, room_maker());
}

std::future<void> Manager::start_store(ManagedBuffer& buffer, int priority, OutsideBytes source, Tier tier) {
  return errands_.add(buffer, [=, this, &buffer, written = fence_after(backend(), source.stream)] {
    finish(backend(), written);  // without the turn
    StreamGuard reading(backend(), errand_stream_.get());
    store(buffer, priority, {source.bytes, errand_stream_.get()}, tier);
    reading.finish();
  });
}

void Manager::remove(ManagedBuffer& buffer) noexcept {
  errands_.forget(buffer);
  ledger_.remove(buffer);
}

void* Manager::allocate(std::size_t bytes, Stream stream) {
  void* address = nullptr;
  admit(std::max<u64>(bytes, 1), [&](Block block) {
    wait_for(backend(), block.fences, stream);
    address = block.data();
    const std::lock_guard lock(fixed_mutex_);
    ledger_.count_fixed(fixed_.emplace(address, std::move(block)).first->second.size());
  });
  return address;
}

void Manager::deallocate(void* address, std::size_t, Stream stream) noexcept {
  std::unique_lock lock(fixed_mutex_);
  const auto entry = fixed_.extract(address);
  lock.unlock();
  if (!entry) return;
  Block& block = entry.mapped();
  // The earlier fences stay, since this need not be the stream that waited for them.
  supersede(block.fences, {}, fence_after(backend(), stream));
  ledger_.count_fixed(-static_cast<i64>(block.size()));
}

void Manager::restore(ManagedBuffer& buffer) {
  if (ledger_.tier(buffer) == Tier::device) return;
  const Ledger::Claim claim = ledger_.claim(buffer);
  std::unique_lock alone(admission_);
  Block target = spiller_.make_room(buffer);
  alone.unlock();
  spiller_.restore(buffer, std::move(target));
}

Pin Manager::pin(ManagedBuffer& buffer) {
  if (std::optional<Pin> pin = ledger_.pin(buffer)) return std::move(*pin);
  errands_.forget(buffer);
  const std::lock_guard turn(turn_);
  restore(buffer);
  return ledger_.pin(buffer).value();
}

bool Manager::read_spilled(ManagedBuffer& buffer, std::span<u8> to, Stream stream) {
  if (ledger_.tier(buffer) == Tier::device) return false;
  const std::lock_guard turn(turn_);
  if (ledger_.tier(buffer) == Tier::device) return false;
  ledger_.touch(buffer);
  const Ledger::Claim claim = ledger_.claim(buffer);
  spiller_.read(buffer.contents, to, stream, room_maker());
  return true;
}

void Manager::prefetch(ManagedBuffer& buffer) {
  ledger_.touch(buffer);
  if (ledger_.tier(buffer) == Tier::device) return;
  // If it fails, the lease will try again, and report.
  errands_.add(buffer, [this, &buffer] {
    const std::lock_guard turn(turn_);
    restore(buffer);
  });
}

void Manager::spill(ManagedBuffer& buffer, Tier tier) {
  errands_.forget(buffer);
  const std::lock_guard turn(turn_);
  if (const Ledger::Claim claim = ledger_.claim(buffer)) spiller_.spill(buffer, tier);
}

u64 Manager::try_free(u64 bytes) {
  const std::lock_guard turn(turn_);
  const std::lock_guard alone(admission_);
  return spiller_.free_slabs(bytes);
}

u64 Manager::trim(u64 bytes) {
  const std::lock_guard turn(turn_);
  return pool_.trim(bytes);
}

u64 Manager::reclaim(u64 bytes) {
  const std::lock_guard turn(turn_);
  const std::lock_guard alone(admission_);
  const PoolUsage usage = pool_.usage();
  if (const u64 idle = usage.held - usage.occupied; idle < bytes) spiller_.free_slabs(bytes - idle);
  return pool_.trim(bytes);
}

}  // namespace zipflow::detail
