// Which buffers there are, which are leased, and which should go first. Nothing waits for the device or the
// disk under its mutex, so a resident buffer can be leased while others are being spilled.
//
// A buffer's contents belong to whoever has claimed it. Otherwise they are read, and their fences changed,
// only under the mutex.
#pragma once

#include <array>
#include <condition_variable>

#include "spill/contents.hpp"
#include "spill/policy.hpp"

namespace zipflow::detail {

inline constexpr std::size_t tier_count = static_cast<std::size_t>(Tier::disk) + 1;

// Its priority, and then when it was last used: the lowest is spilled first.
using SpillRank = std::pair<int, u64>;
inline constexpr SpillRank before_every_rank{std::numeric_limits<int>::min(), 0};

struct ManagedBuffer {
  Contents contents;
  u32 width = 0;
  Backoff backoff;
  bool was_sampled = false;  // since its last lease

 private:
  friend class Ledger;

  SpillRank rank_;
  u32 leases_ = 0;
  bool is_claimed_ = false;
  // As last counted.
  std::array<u64, tier_count> raw_bytes_{};
  u64 compressed_bytes_ = 0;
};

// The memory of a lease, and the work that it must follow.
struct Pin {
  u8* data = nullptr;
  Fences fences;
};

class Ledger {
 public:
  struct Release {
    Ledger* ledger;
    void operator()(ManagedBuffer* buffer) const noexcept { ledger->release(*buffer); }
  };
  // Null if there is no buffer to be had.
  using Claim = std::unique_ptr<ManagedBuffer, Release>;

  // Unleased buffers that have a block: those that might compress, those that are compressed, and all.
  enum Queue { unsampled, compressed, on_device, queue_count };

  void add(ManagedBuffer& buffer, int priority);
  // Waits until it is not claimed, and frees its block.
  void remove(ManagedBuffer& buffer) noexcept;
  void set_priority(ManagedBuffer& buffer, int priority);
  // Counts as a use.
  void touch(ManagedBuffer& buffer);
  // Of the allocator's blocks. Negative when they are freed.
  void count_fixed(i64 bytes) noexcept;

  // Waits until it is not claimed. Fails if it is not resident.
  std::optional<Pin> pin(ManagedBuffer& buffer);
  void unpin(ManagedBuffer& buffer, const Fences& waited, const Fences& later) noexcept;

  // Claims come from one thread at a time.
  Claim claim(ManagedBuffer& buffer);
  // Adds a buffer that has no contents yet.
  Claim claim_new(ManagedBuffer& buffer, int priority);
  // The first in the queue that comes after `cursor`, which it moves on.
  Claim claim_next(Queue queue, SpillRank& cursor);
  // The first in the queue, if it should go before `other`.
  Claim claim_before(Queue queue, const ManagedBuffer& other);
  // The unleased buffer whose block is the last before the offset `cursor`, which it moves back.
  Claim claim_below(u64& cursor);

  Tier tier(const ManagedBuffer& buffer) const;
  // Raw bytes and arrivals, and for the compressed tier its bytes too.
  TierCounters counters(Tier tier) const;
  // Leased buffers and the allocator's blocks.
  u64 immovable_bytes() const;

 private:
  void release(ManagedBuffer& buffer) noexcept;

  // The caller of these holds the mutex.
  Claim take(ManagedBuffer& buffer);
  void enqueue(ManagedBuffer& buffer);
  void dequeue(ManagedBuffer& buffer);
  void rerank(ManagedBuffer& buffer, SpillRank rank);
  void count(ManagedBuffer& buffer, const std::array<u64, tier_count>& raw_bytes, u64 compressed_bytes);

  mutable std::mutex mutex_;
  std::condition_variable released_;
  std::array<std::map<SpillRank, ManagedBuffer*>, queue_count> queues_;
  std::map<u64, ManagedBuffer*> by_offset_;  // as `on_device`
  std::array<TierCounters, tier_count> counters_;
  u64 clock_ = 0;
  u64 immovable_bytes_ = 0;
};

}  // namespace zipflow::detail
