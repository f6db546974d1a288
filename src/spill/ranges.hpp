// Ranges of offsets: the free ones of a pool or a store, and the work that may still use them.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "spill/fences.hpp"

namespace zipflow::detail {

struct OffsetRange {
  u64 start = 0;
  u64 end = 0;

  u64 size() const { return end - start; }
};

// Neighbours are merged.
class RangeSet {
 public:
  // It must overlap none.
  void add(OffsetRange range);
  // Whatever part of it is in the set.
  void remove(OffsetRange range);
  bool contains(OffsetRange range) const;

  // The first `size` bytes of the smallest range that has so many before `limit`.
  std::optional<OffsetRange> best_fit(u64 size, u64 limit = ~u64{0}) const;
  // All that are large enough, in order.
  std::vector<OffsetRange> all_fits(u64 size) const;
  // Each one's end, by its start.
  const std::map<u64, u64>& ends() const { return ends_; }

 private:
  void insert(OffsetRange range);
  void erase(OffsetRange range);

  std::map<u64, u64> ends_;
  std::set<std::pair<u64, u64>> by_size_;
};

// Ranges do not overlap, and are not merged, so no one waits for work on memory that is not theirs.
class FencedRanges {
 public:
  explicit FencedRanges(Backend& backend) : backend_(backend) {}

  void add(OffsetRange range, const Fences& fences);
  // Hands over the unfinished fences of all that lies in the range.
  Fences remove(OffsetRange range);

 private:
  struct Entry {
    u64 end = 0;
    Fences fences;
  };

  void drop_finished(Fences& fences);

  Backend& backend_;
  std::map<u64, Entry> entries_;
  std::size_t next_sweep_ = 0;
};

}  // namespace zipflow::detail
