// The tiers beyond the device. Bytes lie in them as extents, which need not be neighbours or even in one
// tier, so all of a budget can be used. Host memory comes in chunks that are kept, since pinning and page
// faults cost more than the copies do.
#pragma once

#include <functional>
#include <mutex>

#include "spill/ranges.hpp"
#include "spill/spill_file.hpp"
#include "zipflow/spill.hpp"

namespace zipflow::detail {

class Store;

// Goes back to its store.
struct Extent {
  struct GiveBack {
    OffsetRange range;
    void operator()(Store* store) const noexcept;
  };

  std::unique_ptr<Store, GiveBack> store;
  u64 bytes = 0;
  u8* data = nullptr;  // null on disk
  u64 checksum = 0;    // on disk

  Tier tier() const;
  void write(const u8* from);
  void read(u8* to) const;
};

using Extents = std::vector<Extent>;

struct StoreOptions {
  Tier tier = Tier::disk;
  u64 budget = 0;
  u64 chunk_bytes = 0;
  u64 largest_extent = 0;
  std::function<Memory(u64)> allocate;  // in memory
  std::shared_ptr<SpillFile> file;      // on disk
};

class Store {
 public:
  explicit Store(StoreOptions options);

  Tier tier() const { return options_.tier; }
  // The budget and the bytes.
  TierCounters counters() const;
  u64 room() const;
  // Adds extents for as many of the bytes as it can, and returns how many that is.
  u64 take(u64 bytes, Extents& extents);

 private:
  friend struct Extent;

  bool grow();
  OffsetRange chunk_range(u64 index) const;
  void give_back(OffsetRange range) noexcept;

  const StoreOptions options_;
  const u64 budget_;
  mutable std::mutex mutex_;
  std::vector<Memory> chunks_;
  std::size_t most_chunks_ = 0;
  std::size_t chunks_needed_again_ = 0;  // after they had been dropped; these are kept
  RangeSet free_;
  u64 used_ = 0;
  u64 peak_ = 0;
};

}  // namespace zipflow::detail
