// Fills the hash table of a caller's list of keys.
#pragma once

#include "scan/operations/conditions.cuh"
#include "simt/block.cuh"

namespace zf::scans {

struct InsertKeys {
  template <class Keys>
  ZF_INLINE static void make(Block&, Tile tile, u64* slots, u64 count, Keys keys) {
    for (u32 i = thread_index(); i < tile.count; i += block_threads) {
      KeyTable::insert(slots, count, keys(i).value, [](u64* slot, u64 expected, u64 value) {
        return atomic_replace(in_global_memory(slot), expected, value);
      });
    }
  }
};

}  // namespace zf::scans
