// The spill manager, as any number of threads use it. Spills and restores take turns, since they share one
// reserve and one link. Leasing a resident buffer, and allocating or freeing mapped memory, need no turn.
//
// Locks are taken in this order: the turn, admission, the ledger's, the pool's.
#pragma once

#include <shared_mutex>
#include <unordered_map>

#include "spill/errands.hpp"
#include "spill/spiller.hpp"

namespace zipflow::detail {

class Manager final : public Allocator {
 public:
  Manager(const SpillOptions& options, SpillMachine machine);
  static SpillManager open(const SpillOptions& options, SpillMachine machine);

  Device device() const { return settings_.machine.device; }
  Backend& backend() const { return *settings_.machine.backend; }
  Ledger& ledger() { return ledger_; }
  SpillCounters counters() const;

  Stream stream_after_all() const { return settings_.machine.stream_after_all(); }
  void require_reach(std::span<const u8> bytes, const char* name) const {
    settings_.machine.require_reach(device(), bytes, name);
  }

  // Gives the buffer a block of its size.
  void add(ManagedBuffer& buffer, int priority);
  // In place of `add`.
  void store(ManagedBuffer& buffer, int priority, OutsideBytes source, Tier tier);
  // The buffer is not to be used until that is done, but it may be removed.
  std::future<void> start_store(ManagedBuffer& buffer, int priority, OutsideBytes source, Tier tier);
  // The buffer need not have been added.
  void remove(ManagedBuffer& buffer) noexcept;
  // For blocks that stay put.
  void* allocate(std::size_t bytes, Stream stream) override;
  void deallocate(void* address, std::size_t bytes, Stream stream) noexcept override;

  Pin pin(ManagedBuffer& buffer);
  // False, with nothing done, if it is resident.
  bool read_spilled(ManagedBuffer& buffer, std::span<u8> to, Stream stream);
  void prefetch(ManagedBuffer& buffer);
  void spill(ManagedBuffer& buffer, Tier tier);

  u64 try_free(u64 bytes);
  u64 trim(u64 bytes);
  u64 reclaim(u64 bytes);

 private:
  template <class Accept>
  void admit(u64 bytes, const Accept& accept);
  // The caller has the turn.
  void restore(ManagedBuffer& buffer);
  RoomMaker room_maker();

  const SpillSettings settings_;
  Pool pool_;
  Ledger ledger_;
  Spiller spiller_;
  std::mutex turn_;
  // Shared by quick allocations, and held alone while room is made, so that no one else takes that room.
  std::shared_mutex admission_;
  std::mutex fixed_mutex_;
  std::unordered_map<void*, Block> fixed_;  // the allocator's blocks
  OwnedStream errand_stream_;
  Errands errands_;
};

}  // namespace zipflow::detail
