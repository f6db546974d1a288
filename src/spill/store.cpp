#include "spill/store.hpp"

#include "spill/refusal.hpp"

namespace zipflow::detail {
namespace {

// Copies are quickest from aligned memory, and a disk gives back only whole pages.
constexpr u64 extent_alignment(Tier tier) { return tier == Tier::disk ? 4 * kibibyte : 256; }
constexpr u64 most_idle_chunks = 64;

}  // namespace

void Extent::GiveBack::operator()(Store* store) const noexcept { store->give_back(range); }

Tier Extent::tier() const { return store->tier(); }

void Extent::write(const u8* from) {
  if (data != nullptr) {
    std::memcpy(data, from, bytes);
  } else {
    checksum = store->options_.file->write(store.get_deleter().range.start, {from, bytes});
  }
}

void Extent::read(u8* to) const {
  if (data != nullptr) {
    std::memcpy(to, data, bytes);
  } else {
    store->options_.file->read(store.get_deleter().range.start, {to, bytes}, checksum);
  }
}

Store::Store(StoreOptions options)
    : options_(std::move(options)), budget_(align_down(options_.budget, extent_alignment(tier()))) {}

TierCounters Store::counters() const {
  const std::lock_guard lock(mutex_);
  return {.budget = options_.budget, .bytes = used_, .peak_bytes = peak_};
}

u64 Store::room() const {
  const std::lock_guard lock(mutex_);
  return budget_ - used_;
}

OffsetRange Store::chunk_range(u64 index) const {
  return {index * options_.chunk_bytes, std::min((index + 1) * options_.chunk_bytes, budget_)};
}

bool Store::grow() {
  const OffsetRange range = chunk_range(chunks_.size());
  if (range.start >= budget_) return false;
  return unless_refused([&] {
    chunks_.push_back(options_.file ? nullptr : options_.allocate(range.size()));
    free_.add(range);
    // Work that comes in rounds, such as training, would pay for this chunk in each.
    if (chunks_.size() <= most_chunks_) chunks_needed_again_ = std::max(chunks_needed_again_, chunks_.size());
    most_chunks_ = std::max(most_chunks_, chunks_.size());
  });
}

u64 Store::take(u64 bytes, Extents& extents) {
  u64 taken = 0;
  while (taken < bytes) {
    Extent& extent = extents.emplace_back();
    const std::lock_guard lock(mutex_);
    if (free_.ends().empty() && !grow()) {
      extents.pop_back();
      break;
    }
    // The lowest first, so that the last chunks fall idle.
    const auto [start, end] = *free_.ends().begin();
    const u64 chunk = start / options_.chunk_bytes;
    extent.bytes =
        std::min({bytes - taken, end - start, chunk_range(chunk).end - start, options_.largest_extent});
    if (chunks_[chunk]) extent.data = chunks_[chunk].get() + start % options_.chunk_bytes;
    const OffsetRange range{start, start + align_up(extent.bytes, extent_alignment(tier()))};
    free_.remove(range);
    extent.store = {this, {range}};
    used_ += range.size();
    peak_ = std::max(peak_, used_);
    taken += extent.bytes;
  }
  return taken;
}

void Store::give_back(OffsetRange range) noexcept {
  if (options_.file) options_.file->discard(range.start, range.size());
  const std::lock_guard lock(mutex_);
  free_.add(range);
  used_ -= range.size();
  while (chunks_.size() > std::max<std::size_t>(chunks_needed_again_, 1)) {
    const OffsetRange last = chunk_range(chunks_.size() - 1);
    if (last.end - used_ <= most_idle_chunks * options_.chunk_bytes || !free_.contains(last)) break;
    free_.remove(last);
    chunks_.pop_back();
  }
}

}  // namespace zipflow::detail
