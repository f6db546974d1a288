// Decides what to spill and how far, and does it. One caller at a time, who needs nothing that another thread
// holds: so a request is either met or fails, and never waits for a lease to end.
#pragma once

#include "spill/ledger.hpp"
#include "spill/outer_tiers.hpp"
#include "spill/settings.hpp"

namespace zipflow::detail {

// Device memory that is not the manager's, and the stream in whose order it may be read.
struct OutsideBytes {
  std::span<const u8> bytes;
  Stream stream = nullptr;
};

// Calls `Spiller::make_room` with the lock that it needs.
using RoomMaker = std::function<Block(u64 bytes)>;

class Spiller {
 public:
  Spiller(const SpillSettings& settings, Pool& pool, Ledger& ledger);

  // Throws `out_of_memory` if the bytes cannot be had.
  Block make_room(u64 bytes);
  // The target for `restore`.
  Block make_room(ManagedBuffer& claimed);
  void restore(ManagedBuffer& claimed, Block target);
  // Returns the bytes of the slabs that it emptied.
  u64 free_slabs(u64 bytes);
  void spill(ManagedBuffer& claimed, Tier tier);
  // These two are in copies.cpp.
  void store(ManagedBuffer& claimed, OutsideBytes source, Tier tier, const RoomMaker& room_maker);
  void read(Contents& claimed, std::span<u8> to, Stream stream, const RoomMaker& room_maker);

  // These two may be called at any time.
  TierCounters outer_counters(Tier tier) const { return outer_.counters(tier); }
  u64 reserve_bytes() const { return workspace_.device_bytes(); }

 private:
  // Tries to meet a request, and returns about how many bytes it still lacks.
  using Shortfall = std::function<u64()>;

  bool spill_until_met(const Shortfall& shortfall);
  bool compact(const Shortfall& shortfall, u64 wanted);
  bool repack(const Shortfall& shortfall);
  void relocate(Block& block, Block place);
  bool find_place(Contents& contents, Block& target);
  bool spill_victim(ManagedBuffer& victim, Ledger::Queue queue);
  double largest_share(u64 bytes, bool is_bound_for_disk) const;
  bool compress(ManagedBuffer& buffer, bool is_bound_for_disk);
  bool compress_from(OutsideBytes source, ManagedBuffer& buffer, Tier tier, const RoomMaker& room_maker);
  Block take_for(Tier tier, u64 bytes);
  void send_on(ManagedBuffer& claimed, bool has_shrunk, Tier tier, Sending sending);
  bool keep_compressed_budget(ManagedBuffer& buffer);
  u64 compressed_room() const;
  u64 shortfall_of(u64 bytes) const;
  void require_possible(u64 bytes) const;
  [[noreturn]] void fail_for_room(u64 bytes) const;

  const SpillSettings& settings_;
  Pool& pool_;
  Ledger& ledger_;
  Workspace workspace_;
  Courier courier_;
  OuterTiers outer_;
  double largest_share_before_host_ = largest_useful_share;
  // The gaps that the last compaction could not close. Trying again for each small request would take time in
  // proportion to the number of buffers.
  u64 stubborn_gaps_ = 0;
};

}  // namespace zipflow::detail
