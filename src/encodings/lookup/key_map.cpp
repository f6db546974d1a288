#include "encodings/lookup/key_map.hpp"

namespace zipflow::detail {
namespace {

// The range may hold this many keys for each pairing, and a plane must serve one row for as many keys.
constexpr u64 sparsest = 32;
// Where keys have this many rows each, a value that only one row has is unlikely to come again.
constexpr u64 rows_of_a_well_known_key = 16;

// Makes `count` elements, with the old ones from `shift` on.
template <class T>
void spread(Array<T>& array, u64 shift, u64 count) {
  const u64 old = array.size();
  array.resize(count);
  if (shift != 0) std::copy_backward(array.begin(), array.begin() + old, array.begin() + shift + old);
  std::fill_n(array.begin(), shift, 0);
  std::fill(array.begin() + shift + old, array.end(), 0);
}

}  // namespace

// Keys that lie far from the others stay outside. They are compared as distances from a middle one.
void KeyMap::cover(std::span<const Pairing> pairings, u64 most_keys) {
  std::vector<i64> probes(9);
  for (std::size_t k = 0; k < probes.size(); ++k)
    probes[k] = static_cast<i64>(pairings[k * pairings.size() / probes.size()].key);
  std::ranges::sort(probes);
  const u64 middle = sizes_.empty() ? probes[probes.size() / 2] : base_;
  const auto reach = static_cast<i64>(most_keys);
  i64 low = 0;
  auto high = static_cast<i64>(std::max<u64>(sizes_.size(), 1) - 1);
  for (const Pairing& pairing : pairings) {
    const auto distance = static_cast<i64>(pairing.key - middle);
    if (distance < low && distance > high - reach) low = distance;
    if (distance > high && distance < low + reach) high = distance;
  }
  base_ = middle + low;
  spread(sizes_, -low, high - low + 1);
  for (Array<u64>& plane : planes_) spread(plane, -low, sizes_.size());
}

bool KeyMap::place(Pairing& pairing, bool may_add) {
  const u64 key = pairing.key - base_;
  if (key >= sizes_.size()) return true;
  const u32 size = sizes_[key];
  for (u32 plane = 0; plane < size; ++plane) {
    if (planes_[plane][key] == pairing.value) pairing.choice = plane + 1;
  }
  if (pairing.choice != 0 || (size > 0 && !may_add)) return true;
  if (size == planes_.size()) return false;
  planes_[size][key] = pairing.value;
  pairing.choice = ++sizes_[key];
  ++known_;
  return true;
}

void KeyMap::choose(std::span<Pairing> pairings, u64 room) {
  const u64 most_bytes = std::min(memory_bytes() + room, max_count);
  const u64 most_keys = std::min(most_bytes / bytes_for(1, std::max<u64>(planes_.size(), 1)),
                                 sparsest * (known_ + pairings.size()) + tile_size);
  if (pairings.empty() || most_keys == 0) return;
  cover(pairings, most_keys);

  u64 rows = 0;
  std::vector<Pairing*> waiting;
  for (Pairing& pairing : pairings) {
    rows += pairing.rows;
    waiting.push_back(&pairing);
  }
  const u32 least_rows = rows >= rows_of_a_well_known_key * sizes_.size() ? 2 : 1;

  while (true) {
    std::erase_if(waiting, [&](Pairing* pairing) { return place(*pairing, pairing->rows >= least_rows); });
    u64 served = 0;
    for (const Pairing* pairing : waiting) served += pairing->rows;
    if (served == 0 || (!planes_.empty() && served * sparsest < sizes_.size()) ||
        planes_.size() == most_planes || bytes_for(sizes_.size(), planes_.size() + 1) > most_bytes) {
      return;
    }
    planes_.emplace_back(sizes_.size(), 0);
  }
}

// A gap repeats the entry before it, as a null does.
Array<u64> KeyMap::entries() const {
  Array<u64> entries;
  entries.reserve(planes_.size() * sizes_.size());
  u64 last = known_ == 0 ? 0 : planes_[0][std::ranges::find_if(sizes_, std::identity()) - sizes_.begin()];
  for (u32 plane = 0; plane < planes_.size(); ++plane) {
    u64* out = entries.extend(sizes_.size());
    for (u64 key = 0; key < sizes_.size(); ++key)
      out[key] = last = plane < sizes_[key] ? planes_[plane][key] : last;
  }
  return entries;
}

Plan KeyMap::encode(ChildEncoder& children) const {
  const Array<u64> all = entries();
  return children.encode(0, Numbers<u64>{all, {}, floating_});
}

}  // namespace zipflow::detail
