// The manager's device memory: a wide range of addresses, parts of which are backed by slabs of one size.
// A slab that no block touches can move to any address, so such slabs are never too scattered to use.
//
// Any thread may call `take_mapped` and drop blocks, which never calls for a slab or waits for the device.
// The other calls that change the pool come from one thread at a time.
#pragma once

#include <mutex>
#include <utility>

#include "spill/ranges.hpp"

namespace zipflow::detail {

inline constexpr u64 block_alignment = 256;

class Pool;

// Goes back to its pool with its fences. The default one is empty, and is how a pool says that it has no
// room.
class Block {
 public:
  Block() = default;
  Block(Block&& other) noexcept { *this = std::move(other); }
  Block& operator=(Block&& other) noexcept;
  ~Block() { shrink(0); }

  explicit operator bool() const { return size() != 0; }
  u8* data() const;
  u64 offset() const { return range_.start; }
  u64 size() const { return range_.size(); }
  // Gives back all but the first `bytes`.
  void shrink(u64 bytes) noexcept;

  Fences fences;

 private:
  friend class Pool;
  Pool* pool_ = nullptr;
  OffsetRange range_;
};

struct PoolUsage {
  u64 used = 0;  // by blocks
  u64 peak = 0;
  u64 occupied = 0;   // the slabs that blocks touch
  u64 held = 0;       // all slabs
  u64 reachable = 0;  // the budget, or what is held if the driver has just refused more

  u64 gaps() const { return occupied - used; }
};

class Pool {
 public:
  // The budget is rounded up to whole slabs.
  Pool(Backend& backend, u64 budget, u64 slab_bytes);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  u64 budget() const { return capacity_ * slab_bytes_; }
  u64 slab_bytes() const { return slab_bytes_; }
  PoolUsage usage() const;

  Block take_mapped(u64 bytes);
  // A mapped place for a copy of the block, before its last slab.
  Block take_before(const Block& block);
  // The start of a slab, with as many free addresses after it as can be had.
  u64 open_place() const;
  // These five map slabs if they must.
  Block take(u64 bytes);
  // For bytes on their way over the link: the next part of a ring of addresses. The best fit would be the
  // block that was dropped last, which the link is still busy with.
  Block take_in_turn(u64 bytes, u64 ring_bytes);
  Block take_at(OffsetRange range);
  bool extend(Block& block, u64 bytes);
  // For a block that another keeps from growing to `bytes`: a place for a copy that can, once the block is
  // gone.
  Block take_roomier(const Block& block, u64 bytes);
  // Gives unoccupied slabs back to the driver.
  u64 trim(u64 bytes);

 private:
  friend class Block;

  struct Slot {
    std::optional<Slab> slab;
    u64 used = 0;
  };
  // In slabs, for a range that is free.
  struct Price {
    u64 unmapped = 0;
    u64 unoccupied = 0;
  };

  // The caller of these holds the mutex.
  template <class Visit>
  void for_each_slot(OffsetRange range, const Visit& visit);
  u64 reachable_slabs() const { return refused_ ? held_ : capacity_; }
  Price price(OffsetRange range);
  Block claim(OffsetRange range);
  std::optional<OffsetRange> cheapest_range(u64 bytes, u64 slabs);

  void give_back(OffsetRange range, const Fences& fences) noexcept;
  bool stock(OffsetRange range);
  bool map_slot(u64 index, OffsetRange claimed);
  bool unmap_one();
  void release_spare() noexcept;

  Backend& backend_;
  const u64 slab_bytes_;
  const u64 capacity_;
  std::vector<Slot> slots_;
  Memory addresses_;
  std::vector<Slab> spares_;  // held and not mapped
  u64 ring_position_ = 0;

  mutable std::mutex mutex_;
  RangeSet free_;
  RangeSet mapped_;  // and free
  FencedRanges fenced_;
  u64 used_ = 0;
  u64 peak_ = 0;
  u64 occupied_ = 0;
  u64 held_ = 0;
  bool refused_ = false;
};

}  // namespace zipflow::detail
