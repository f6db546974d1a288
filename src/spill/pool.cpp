#include "spill/pool.hpp"

#include "spill/refusal.hpp"

namespace zipflow::detail {
namespace {

// Leased blocks cannot move, so there must be addresses enough to go around them.
constexpr u64 addresses_per_byte = 16;

}  // namespace

Block& Block::operator=(Block&& other) noexcept {
  shrink(0);
  pool_ = other.pool_;
  range_ = std::exchange(other.range_, {});
  fences = std::exchange(other.fences, {});
  return *this;
}

u8* Block::data() const { return *this ? pool_->addresses_.get() + range_.start : nullptr; }

void Block::shrink(u64 bytes) noexcept {
  const u64 end = range_.start + align_up(bytes, block_alignment);
  if (end < range_.end) pool_->give_back({end, std::exchange(range_.end, end)}, fences);
  if (bytes == 0) fences.clear();
}

Pool::Pool(Backend& backend, u64 budget, u64 slab_bytes)
    : backend_(backend),
      slab_bytes_(slab_bytes),
      capacity_(divide_up(budget, slab_bytes)),
      slots_(capacity_ * addresses_per_byte),
      addresses_(backend.reserve_addresses(slots_.size() * slab_bytes)),
      fenced_(backend) {
  spares_.reserve(capacity_);
  free_.add({0, slots_.size() * slab_bytes});
}

Pool::~Pool() {
  for (const OwnedEvent& event : fenced_.remove({0, slots_.size() * slab_bytes_})) {
    try {
      backend_.finish_event(event.get());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): work that failed uses no memory
    }
  }
  trim(budget());
}

PoolUsage Pool::usage() const {
  const std::lock_guard lock(mutex_);
  return {used_, peak_, occupied_ * slab_bytes_, held_ * slab_bytes_, reachable_slabs() * slab_bytes_};
}

template <class Visit>
void Pool::for_each_slot(OffsetRange range, const Visit& visit) {
  for (u64 index = range.start / slab_bytes_; index * slab_bytes_ < range.end; ++index) {
    const u64 start = index * slab_bytes_;
    visit(slots_[index], OffsetRange{std::max(range.start, start), std::min(range.end, start + slab_bytes_)});
  }
}

Pool::Price Pool::price(OffsetRange range) {
  Price total;
  for_each_slot(range, [&](const Slot& slot, OffsetRange) {
    total.unmapped += slot.slab ? 0 : 1;
    total.unoccupied += slot.used == 0 ? 1 : 0;
  });
  return total;
}

Block Pool::claim(OffsetRange range) {
  Block block;
  block.fences = fenced_.remove(range);
  free_.remove(range);
  mapped_.remove(range);
  for_each_slot(range, [&](Slot& slot, OffsetRange part) {
    occupied_ += slot.used == 0 ? 1 : 0;
    slot.used += part.size();
  });
  used_ += range.size();
  peak_ = std::max(peak_, used_);
  block.pool_ = this;
  block.range_ = range;
  return block;
}

void Pool::give_back(OffsetRange range, const Fences& fences) noexcept {
  const std::lock_guard lock(mutex_);
  free_.add(range);
  mapped_.add(range);
  fenced_.add(range, fences);
  for_each_slot(range, [&](Slot& slot, OffsetRange part) {
    slot.used -= part.size();
    occupied_ -= slot.used == 0 ? 1 : 0;
    if (!slot.slab) mapped_.remove(part);
  });
  used_ -= range.size();
}

Block Pool::take_mapped(u64 bytes) {
  if (bytes > budget()) return {};
  const std::lock_guard lock(mutex_);
  const auto range = mapped_.best_fit(align_up(bytes, block_alignment));
  return range ? claim(*range) : Block();
}

Block Pool::take_before(const Block& block) {
  const std::lock_guard lock(mutex_);
  const auto range = mapped_.best_fit(block.size(), (block.range_.end - 1) / slab_bytes_ * slab_bytes_);
  return range ? claim(*range) : Block();
}

u64 Pool::open_place() const {
  const std::lock_guard lock(mutex_);
  return align_up(std::ranges::max(free_.all_fits(0), {}, &OffsetRange::size).start, slab_bytes_);
}

// The place with the least to map, among those that leave at most `slabs` occupied.
std::optional<OffsetRange> Pool::cheapest_range(u64 bytes, u64 slabs) {
  std::optional<OffsetRange> best;
  u64 least = ~u64{0};
  const auto consider = [&](u64 start) {
    const OffsetRange range{start, start + bytes};
    if (!free_.contains(range)) return;
    const Price cost = price(range);
    if (occupied_ + cost.unoccupied > slabs || cost.unmapped >= least) return;
    best = range;
    least = cost.unmapped;
  };
  // It can share only its first slab and its last.
  if (occupied_ + divide_up(bytes, slab_bytes_) > slabs + 2) return best;
  for (const auto& [start, end] : free_.all_fits(bytes)) {
    for (const u64 place : {start, align_up(start, slab_bytes_), end - bytes}) consider(place);
    const auto last = mapped_.ends().lower_bound(end);
    for (auto run = mapped_.ends().upper_bound(start); run != last; ++run) consider(run->first);
  }
  return best;
}

Block Pool::take(u64 bytes) {
  if (Block block = take_mapped(bytes); block || bytes > budget()) return block;
  // If the driver refuses, a place that fits the slabs in hand may remain.
  for (const bool within_held : {false, true}) {
    std::unique_lock lock(mutex_);
    const auto range = cheapest_range(align_up(bytes, block_alignment), within_held ? held_ : capacity_);
    lock.unlock();
    if (!range) break;
    if (Block block = take_at(*range)) return block;
  }
  return {};
}

// The ring lies at the far end of the addresses, where other blocks are not put.
Block Pool::take_in_turn(u64 bytes, u64 ring_bytes) {
  if (bytes > budget()) return {};
  bytes = align_up(bytes, block_alignment);
  if (ring_position_ + bytes > std::min(ring_bytes, budget())) ring_position_ = 0;
  const u64 start = slots_.size() * slab_bytes_ - budget() + ring_position_;
  ring_position_ += bytes;
  return take_at({start, start + bytes});
}

bool Pool::extend(Block& block, u64 bytes) {
  if (block.size() >= bytes) return true;
  if (!block) return false;
  Block tail = take_at({block.range_.end, block.range_.start + align_up(bytes, block_alignment)});
  if (!tail) return false;
  supersede(block.fences, tail.fences, tail.fences);
  block.range_.end = std::exchange(tail.range_, {}).end;
  return true;
}

Block Pool::take_roomier(const Block& block, u64 bytes) {
  bytes = align_up(bytes, block_alignment);
  std::unique_lock lock(mutex_);
  if (!block || free_.contains({block.range_.end, block.range_.start + bytes})) return {};
  u64 slabs = reachable_slabs();
  for_each_slot(block.range_,
                [&](const Slot& slot, OffsetRange part) { slabs += slot.used == part.size() ? 1 : 0; });
  const std::optional<OffsetRange> range = cheapest_range(bytes, slabs);
  lock.unlock();
  return range ? take_at({range->start, range->start + block.size()}) : Block();
}

Block Pool::take_at(OffsetRange range) {
  if (!stock(range)) return {};
  std::unique_lock lock(mutex_);
  if (!free_.contains(range)) return {};
  Block block = claim(range);
  lock.unlock();
  for (u64 index = range.start / slab_bytes_; index * slab_bytes_ < range.end; ++index) {
    if (!slots_[index].slab && !map_slot(index, range)) return {};
  }
  return block;
}

// Gets new slabs for the range, as far as the budget and the driver allow. Says whether the slabs that can
// move make up the rest.
bool Pool::stock(OffsetRange range) {
  std::unique_lock lock(mutex_);
  if (!free_.contains(range)) return false;
  const Price cost = price(range);
  if (occupied_ + cost.unoccupied > capacity_) return false;
  while (spares_.size() < cost.unmapped && held_ < capacity_) {
    lock.unlock();
    const bool granted = unless_refused([&] { spares_.push_back(backend_.create_slab(slab_bytes_)); });
    lock.lock();
    refused_ = !granted;
    if (refused_) break;
    ++held_;
  }
  return occupied_ + cost.unoccupied <= held_;
}

bool Pool::map_slot(u64 index, OffsetRange claimed) {
  const OffsetRange slot{index * slab_bytes_, (index + 1) * slab_bytes_};
  while (true) {
    if (spares_.empty() && !unmap_one()) return false;
    if (unless_refused([&] { backend_.map(addresses_.get() + slot.start, slab_bytes_, spares_.back()); }))
      break;
    release_spare();  // which leaves the driver room for its page tables
  }
  const std::lock_guard lock(mutex_);
  slots_[index].slab = spares_.back();
  spares_.pop_back();
  if (slot.start < claimed.start) mapped_.add({slot.start, claimed.start});
  if (claimed.end < slot.end) mapped_.add({claimed.end, slot.end});
  return true;
}

// Makes a spare of the last unoccupied slab.
bool Pool::unmap_one() {
  std::unique_lock lock(mutex_);
  const auto& runs = mapped_.ends();
  const auto run = std::find_if(runs.rbegin(), runs.rend(), [&](const auto& free) {
    return divide_up(free.first, slab_bytes_) < free.second / slab_bytes_;
  });
  if (run == runs.rend()) return false;
  const u64 index = run->second / slab_bytes_ - 1;
  const OffsetRange slot{index * slab_bytes_, (index + 1) * slab_bytes_};
  const Fences fences = fenced_.remove(slot);
  mapped_.remove(slot);
  lock.unlock();
  try {
    finish(backend_, fences);
  } catch (...) {
    lock.lock();
    mapped_.add(slot);
    fenced_.add(slot, fences);
    throw;
  }
  backend_.unmap(addresses_.get() + slot.start, slab_bytes_);
  lock.lock();
  spares_.push_back(*std::exchange(slots_[index].slab, std::nullopt));
  return true;
}

void Pool::release_spare() noexcept {
  backend_.release_slab(spares_.back());
  spares_.pop_back();
  const std::lock_guard lock(mutex_);
  --held_;
}

u64 Pool::trim(u64 bytes) {
  u64 released = 0;
  for (; released < bytes && (!spares_.empty() || unmap_one()); released += slab_bytes_) release_spare();
  return released;
}

}  // namespace zipflow::detail
