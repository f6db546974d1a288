// The groups of a whole scan, in a hash table in global memory that all blocks fill at once.
//
// What another block wrote is read as volatile, so past the L1 cache, and only through an address that was
// published after it. Nothing that has been published changes, except by atomics.
#pragma once

#include "scan/gpu/formula.cuh"
#include "scan/gpu/group_layout.cuh"
#include "simt/bytes.cuh"

namespace zf::scans {

ZF_INLINE u64 hash_of(u64 seed, i64 value) { return (seed ^ seed >> 29 ^ value) * 0x9e3779b97f4a7c15; }
ZF_INLINE u64 hash_of(u64 seed, u64 code) { return hash_of(seed, static_cast<i64>(code)); }
ZF_INLINE u64 hash_of(u64 seed, i128 value) {
  return hash_of(hash_of(seed, static_cast<i64>(value)), static_cast<i64>(value >> 64));
}
ZF_INLINE u64 hash_of(u64 seed, Text text) {
  u32 sum = text.size;
  ZF_NO_UNROLL
  for (u32 k = 0; k < text.size; ++k) sum = (sum ^ text.bytes[k]) * 0x01000193;
  return hash_of(seed, i64{sum});
}

// Turns a value into a word of a record, and compares a value with such a word.
class Keeper {
 public:
  ZF_INLINE Keeper(u8* bytes, u64 capacity, u64* used) : bytes_(bytes), capacity_(capacity), used_(used) {}

  ZF_INLINE u64 keep(i64 value) const { return value; }
  ZF_INLINE u64 keep(i128 value) const {
    return keep(Text{reinterpret_cast<const u8*>(&value), sizeof value});
  }
  // Gives 0 if there is no room, and the host then starts again with more.
  ZF_INLINE u64 keep(Text text) const {
    const u64 size = (u64{text.size} + kept_alignment - 1) / kept_alignment * kept_alignment;
    const u64 begin = kept_alignment + atomic_add(in_global_memory(used_), size);
    if (begin + size > capacity_) return 0;
    ZF_NO_UNROLL
    for (u32 k = 0; k < text.size; ++k) bytes_[begin + k] = text.bytes[k];
    return Range{static_cast<u32>(begin), static_cast<u32>(begin + text.size)}.word();
  }

  // Negative if the value is less, and 0 if it is equal.
  ZF_INLINE i32 order(i64 value, u64 word) const { return sign_of(value, static_cast<i64>(word)); }
  ZF_INLINE i32 order(i128 value, u64 word) const {
    const auto* halves = reinterpret_cast<const u64*>(bytes_ + Range::of(word).begin);
    return sign_of(value, static_cast<i128>(u128{load_fresh(halves + 1)} << 64 | load_fresh(halves)));
  }
  ZF_INLINE i32 order(Text text, u64 word) const {
    return compare<volatile u8>(text, bytes_ + Range::of(word).begin, Range::of(word).size());
  }

 private:
  template <class T>
  ZF_INLINE static i32 sign_of(T a, T b) {
    return a < b ? -1 : a == b ? 0 : 1;
  }

  u8* bytes_;
  u64 capacity_;
  u64* used_;
};

// The keys of one row. Nulls equal each other.
template <class... T>
struct Keys {
  static constexpr u32 count = 0;

  ZF_INLINE void note(Faults&) const {}
  ZF_INLINE u64 hash() const { return 0; }
  ZF_INLINE bool equal(const Keys&) const { return true; }
  ZF_INLINE void write(u64*, const Keeper&) const {}
  ZF_INLINE bool match(const u64*, const Keeper&) const { return true; }
};

template <class T, class... Rest>
struct Keys<T, Rest...> {
  static constexpr u32 count = 1 + sizeof...(Rest);

  Value<T> key;
  Keys<Rest...> rest;

  ZF_INLINE void note(Faults& faults) const {
    faults.note(key.state);
    rest.note(faults);
  }
  ZF_INLINE u64 hash() const {
    return key.state == valid ? hash_of(rest.hash(), key.value) : ~rest.hash() * 3;
  }
  ZF_INLINE bool equal(const Keys& other) const {
    return key.state == other.key.state &&
           (key.state != valid || Equal::of(key.value, other.key.value).value) && rest.equal(other.rest);
  }
  ZF_INLINE void write(u64* record, const Keeper& keeper) const {
    record[0] = key.state;
    if (key.state == valid) record[1] = keeper.keep(key.value);
    rest.write(record + key_words, keeper);
  }
  ZF_INLINE bool match(const u64* record, const Keeper& keeper) const {
    return load_fresh(record) == key.state &&
           (key.state != valid || keeper.order(key.value, load_fresh(record + 1)) == 0) &&
           rest.match(record + key_words, keeper);
  }
};

ZF_INLINE Keys<> keys_of() { return {}; }
template <class T, class... Rest>
ZF_INLINE Keys<T, Rest...> keys_of(Value<T> key, Value<Rest>... rest) {
  return {key, keys_of(rest...)};
}

// The upper bits of the hash of small numbers are its best.
ZF_INLINE u32 slot_among(u64 hash, u32 slots) { return multiply_high(static_cast<u32>(hash >> 32), slots); }

struct GroupTable {
  static constexpr u32 no_group = ~0U;
  // A slot holds one of these, or else `first_group` plus a group's number.
  enum : u32 { vacant, being_written, first_group };

  GroupReport* report;
  u32* slots;  // twice as many as there can be groups
  u64* records;
  u32 capacity;
  u32 record_words;
  Keeper keeper;

  ZF_INLINE u64* record(u32 group) const { return in_global_memory(records + u64{group} * record_words); }

  // A thread that meets a slot being written tries again. Its writer is running, and waits for nothing.
  template <class RowKeys>
  ZF_INLINE u32 find(const RowKeys& keys) const {
    u32 slot = slot_among(keys.hash(), 2 * capacity);
    while (true) {
      const u32 found = load_fresh(slots + slot);
      if (found >= first_group) {
        if (keys.match(record(found - first_group), keeper)) return found - first_group;
        slot = slot + 1 == 2 * capacity ? 0 : slot + 1;
      } else if (load_fresh(&report->groups) > capacity) {
        return no_group;
      } else if (found == vacant &&
                 atomic_replace(in_global_memory(slots + slot), vacant, being_written) == vacant) {
        const u64 group = atomic_add(in_global_memory(&report->groups), u64{1});
        if (group < capacity) keys.write(record(group), keeper);
        publish_writes();
        atomic_replace(in_global_memory(slots + slot), being_written,
                       group < capacity ? first_group + static_cast<u32>(group) : vacant);
      }
    }
  }

  // For a text or a wide number.
  template <bool Greatest, class T>
  ZF_INLINE void offer(u64* best, T value) const {
    u64 own = 0;
    for (u64 known = load_fresh(best);;) {
      if (known != 0 && (Greatest ? keeper.order(value, known) <= 0 : keeper.order(value, known) >= 0))
        return;
      if (own == 0) own = keeper.keep(value);
      if (own == 0) return;
      publish_writes();
      const u64 found = atomic_replace(in_global_memory(best), known, own);
      if (found == known) return;
      known = found;
    }
  }
};

}  // namespace zf::scans
