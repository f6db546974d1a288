#include "spill/ranges.hpp"

namespace zipflow::detail {
namespace {

constexpr std::size_t entries_between_sweeps = 64;

// The last entry that starts at or before the offset, or else the first.
template <class Map>
auto entry_near(Map& map, u64 offset) {
  const auto after = map.upper_bound(offset);
  return after == map.begin() ? after : std::prev(after);
}

}  // namespace

void RangeSet::insert(OffsetRange range) {
  if (range.start >= range.end) return;
  ends_.emplace(range.start, range.end);
  by_size_.emplace(range.size(), range.start);
}

void RangeSet::erase(OffsetRange range) {
  ends_.erase(range.start);
  by_size_.erase({range.size(), range.start});
}

void RangeSet::add(OffsetRange range) {
  if (const auto after = ends_.find(range.end); after != ends_.end()) {
    range.end = after->second;
    erase({after->first, after->second});
  }
  if (const auto before = entry_near(ends_, range.start);
      before != ends_.end() && before->second == range.start) {
    range.start = before->first;
    erase({before->first, before->second});
  }
  insert(range);
}

void RangeSet::remove(OffsetRange range) {
  for (auto next = entry_near(ends_, range.start); next != ends_.end() && next->first < range.end;) {
    const OffsetRange found{next->first, next->second};
    ++next;
    if (found.end <= range.start) continue;
    erase(found);
    insert({found.start, range.start});
    insert({range.end, found.end});
  }
}

bool RangeSet::contains(OffsetRange range) const {
  const auto found = entry_near(ends_, range.start);
  return found != ends_.end() && found->first <= range.start && range.end <= found->second;
}

std::optional<OffsetRange> RangeSet::best_fit(u64 size, u64 limit) const {
  for (auto next = by_size_.lower_bound({size, 0}); next != by_size_.end(); ++next) {
    if (next->second + size <= limit) return OffsetRange{next->second, next->second + size};
  }
  return std::nullopt;
}

std::vector<OffsetRange> RangeSet::all_fits(u64 size) const {
  std::vector<OffsetRange> fits;
  for (auto next = by_size_.lower_bound({size, 0}); next != by_size_.end(); ++next)
    fits.push_back({next->second, next->second + next->first});
  std::ranges::sort(fits, {}, &OffsetRange::start);
  return fits;
}

void FencedRanges::drop_finished(Fences& fences) {
  std::erase_if(fences, [&](const OwnedEvent& event) { return backend_.is_complete(event.get()); });
}

void FencedRanges::add(OffsetRange range, const Fences& fences) {
  if (fences.empty()) return;
  entries_.emplace(range.start, Entry{range.end, fences});
  if (entries_.size() < next_sweep_) return;
  for (auto& [start, entry] : entries_) drop_finished(entry.fences);
  std::erase_if(entries_, [](const auto& entry) { return entry.second.fences.empty(); });
  next_sweep_ = 2 * entries_.size() + entries_between_sweeps;
}

Fences FencedRanges::remove(OffsetRange range) {
  Fences fences;
  for (auto next = entry_near(entries_, range.start); next != entries_.end() && next->first < range.end;) {
    const auto found = next++;
    Entry& entry = found->second;
    if (entry.end <= range.start) continue;
    fences.insert(fences.end(), entry.fences.begin(), entry.fences.end());
    if (entry.end > range.end) entries_.emplace(range.end, entry);
    entry.end = range.start;
    if (found->first >= range.start) entries_.erase(found);
  }
  std::ranges::sort(fences);
  fences.erase(std::unique(fences.begin(), fences.end()), fences.end());
  drop_finished(fences);
  return fences;
}

}  // namespace zipflow::detail
