// Pinned memory, pageable memory and the disk, and moving a buffer's pieces out to them. Bytes go to the
// nearest that has room. One caller moves pieces at a time.
#pragma once

#include <array>

#include "spill/contents.hpp"
#include "spill/courier.hpp"

namespace zipflow::detail {

// Whether a move to pinned memory is done on return. If not, the fences of what it freed say when it is.
enum class Sending { finished, queued };

class OuterTiers {
 public:
  OuterTiers(Backend& backend, Courier& courier, StoreOptions pinned, StoreOptions pageable,
             StoreOptions disk)
      : backend_(backend),
        courier_(courier),
        stores_{Store(std::move(pinned)), Store(std::move(pageable)), Store(std::move(disk))} {}

  TierCounters counters(Tier tier) const { return store(tier).counters(); }
  u64 room(Tier tier) const { return store(tier).room(); }

  // Moves as much of the end of a buffer off the device as fits. Says whether any did.
  bool evict(Contents& contents, Tier nearest = Tier::pinned, Sending sending = Sending::finished);
  // Moves on what is in host memory before `nearest`. Says whether all of it fitted.
  bool demote(Contents& contents, Tier nearest);

 private:
  const Store& store(Tier tier) const {
    return stores_[static_cast<int>(tier) - static_cast<int>(Tier::pinned)];
  }
  u64 take(u64 bytes, Tier nearest, Extents& extents);

  Backend& backend_;
  Courier& courier_;
  std::array<Store, 3> stores_;
};

}  // namespace zipflow::detail
