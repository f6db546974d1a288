// The distinct values of a sample, as long as they are few enough to list.
#pragma once

#include "encodings/tile_values.cuh"
#include "encodings/window.cuh"

namespace zf::frames {

// Lives in shared memory.
class DistinctValues {
 public:
  // One of the values marks the free slots. A barrier must follow.
  ZF_INLINE void start(u64 first) {
    ZF_UNROLL
    for (u32 slot = thread_index(); slot < slot_count; slot += block_threads) slots_[slot] = first;
    if (thread_index() != 0) return;
    list_[0] = first;
    count_ = 1;
  }

  // A barrier must follow. Once the list is full, each thread takes at most one more slot.
  template <class T>
  ZF_INLINE void add(TileStore tile, u32 count) {
    const u64 vacant = list_[0];
    ZF_NO_UNROLL
    for (u32 i = thread_index(); i < count; i += block_threads) {
      const u64 value = tile.at<T>(i);
      if (value == vacant || !take_slot(value, vacant)) continue;
      const u32 index = atomic_add(&count_, 1U);
      if (index >= most_listed) return;
      list_[index] = value;
    }
  }

  ZF_INLINE u32 count() const { return count_; }
  ZF_INLINE bool are_few() const { return count_ <= most_listed; }

  ZF_INLINE void write_in_order(u64* out) const {
    for (u32 index = thread_index(); index < count_; index += block_threads) {
      u32 rank = 0;
      for (u32 other = 0; other < count_; ++other) rank += list_[other] < list_[index] ? 1 : 0;
      store(out + rank, list_[index]);
    }
  }

 private:
  static constexpr u32 slot_bits = 10;
  static constexpr u32 slot_count = 1 << slot_bits;
  static_assert(most_listed + 2 * block_threads < slot_count);

  // False if it has one already.
  ZF_INLINE bool take_slot(u64 value, u64 vacant) {
    for (u32 slot = value * 0x9e3779b97f4a7c15 >> (64 - slot_bits);; slot = (slot + 1) % slot_count) {
      const u64 found = atomic_replace(&slots_[slot], vacant, value);
      if (found == vacant || found == value) return found == vacant;
    }
  }

  u64 slots_[slot_count];
  u64 list_[most_listed];
  u32 count_;
};

}  // namespace zf::frames
