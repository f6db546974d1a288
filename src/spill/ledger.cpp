#include "spill/ledger.hpp"

namespace zipflow::detail {
namespace {

constexpr std::size_t index_of(Tier tier) { return static_cast<std::size_t>(tier); }

// A frame that spans tiers counts in proportion.
std::array<u64, tier_count> raw_bytes_by_tier(const Contents& contents) {
  std::array<u64, tier_count> raw{};
  if (contents.pieces.empty()) raw[index_of(Tier::device)] = contents.size;
  for (const BufferPiece& piece : contents.pieces) {
    if (piece.is_on_device())
      raw[index_of(piece.is_frame ? Tier::compressed : Tier::device)] += piece.raw_bytes;
    const double ratio = static_cast<double>(piece.raw_bytes) / piece.bytes;
    u64 left = piece.raw_bytes;
    for (const Extent& extent : piece.extents) {
      const u64 part = &extent == &piece.extents.back() ? left : static_cast<u64>(extent.bytes * ratio);
      raw[index_of(extent.tier())] += part;
      left -= part;
    }
  }
  return raw;
}

}  // namespace

void Ledger::enqueue(ManagedBuffer& buffer) {
  if (buffer.is_claimed_ || buffer.leases_ != 0 || !buffer.contents.block) return;
  queues_[on_device].emplace(buffer.rank_, &buffer);
  by_offset_.emplace(buffer.contents.block.offset(), &buffer);
  if (buffer.compressed_bytes_ != 0) queues_[compressed].emplace(buffer.rank_, &buffer);
  if (buffer.contents.is_resident() && !buffer.was_sampled) queues_[unsampled].emplace(buffer.rank_, &buffer);
}

void Ledger::dequeue(ManagedBuffer& buffer) {
  if (queues_[on_device].contains(buffer.rank_)) by_offset_.erase(buffer.contents.block.offset());
  for (auto& queue : queues_) queue.erase(buffer.rank_);
}

void Ledger::rerank(ManagedBuffer& buffer, SpillRank rank) {
  dequeue(buffer);
  buffer.rank_ = rank;
  enqueue(buffer);
}

void Ledger::count(ManagedBuffer& buffer, const std::array<u64, tier_count>& raw_bytes,
                   u64 compressed_bytes) {
  for (std::size_t tier = 0; tier < tier_count; ++tier) {
    counters_[tier].raw_bytes += raw_bytes[tier] - buffer.raw_bytes_[tier];
    counters_[tier].arrivals += raw_bytes[tier] > buffer.raw_bytes_[tier] ? 1 : 0;
  }
  TierCounters& shrunk = counters_[index_of(Tier::compressed)];
  shrunk.bytes += compressed_bytes - buffer.compressed_bytes_;
  shrunk.peak_bytes = std::max(shrunk.peak_bytes, shrunk.bytes);
  buffer.raw_bytes_ = raw_bytes;
  buffer.compressed_bytes_ = compressed_bytes;
}

void Ledger::add(ManagedBuffer& buffer, int priority) {
  const std::lock_guard lock(mutex_);
  count(buffer, raw_bytes_by_tier(buffer.contents), 0);
  rerank(buffer, {priority, ++clock_});
}

void Ledger::remove(ManagedBuffer& buffer) noexcept {
  std::unique_lock lock(mutex_);
  released_.wait(lock, [&] { return !buffer.is_claimed_; });
  dequeue(buffer);
  count(buffer, {}, 0);
  // Under the mutex, so that whoever finds nothing to spill does find this memory.
  buffer.contents.block = {};
}

void Ledger::set_priority(ManagedBuffer& buffer, int priority) {
  const std::lock_guard lock(mutex_);
  rerank(buffer, {priority, buffer.rank_.second});
}

void Ledger::touch(ManagedBuffer& buffer) {
  const std::lock_guard lock(mutex_);
  rerank(buffer, {buffer.rank_.first, ++clock_});
}

void Ledger::count_fixed(i64 bytes) noexcept {
  const std::lock_guard lock(mutex_);
  immovable_bytes_ += bytes;
  counters_[index_of(Tier::device)].raw_bytes += bytes;
}

std::optional<Pin> Ledger::pin(ManagedBuffer& buffer) {
  std::unique_lock lock(mutex_);
  released_.wait(lock, [&] { return !buffer.is_claimed_; });
  if (!buffer.contents.is_resident()) return std::nullopt;
  Pin result{buffer.contents.block.data(), buffer.contents.block.fences};
  if (buffer.leases_++ == 0) immovable_bytes_ += buffer.contents.block.size();
  dequeue(buffer);
  buffer.backoff.count_lease();
  buffer.was_sampled = false;
  return result;
}

void Ledger::unpin(ManagedBuffer& buffer, const Fences& waited, const Fences& later) noexcept {
  const std::lock_guard lock(mutex_);
  supersede(buffer.contents.block.fences, waited, later);
  if (--buffer.leases_ == 0) immovable_bytes_ -= buffer.contents.block.size();
  rerank(buffer, {buffer.rank_.first, ++clock_});
}

Ledger::Claim Ledger::take(ManagedBuffer& buffer) {
  dequeue(buffer);
  buffer.is_claimed_ = true;
  return {&buffer, {this}};
}

Ledger::Claim Ledger::claim(ManagedBuffer& buffer) {
  const std::lock_guard lock(mutex_);
  return buffer.leases_ == 0 ? take(buffer) : Claim();
}

Ledger::Claim Ledger::claim_new(ManagedBuffer& buffer, int priority) {
  const std::lock_guard lock(mutex_);
  buffer.rank_ = {priority, ++clock_};
  return take(buffer);
}

Ledger::Claim Ledger::claim_next(Queue queue, SpillRank& cursor) {
  const std::lock_guard lock(mutex_);
  const auto found = queues_[queue].upper_bound(cursor);
  if (found == queues_[queue].end()) return {};
  cursor = found->first;
  return take(*found->second);
}

Ledger::Claim Ledger::claim_before(Queue queue, const ManagedBuffer& other) {
  const std::lock_guard lock(mutex_);
  const auto first = queues_[queue].begin();
  return first != queues_[queue].end() && first->first < other.rank_ ? take(*first->second) : Claim();
}

Ledger::Claim Ledger::claim_below(u64& cursor) {
  const std::lock_guard lock(mutex_);
  auto found = by_offset_.lower_bound(cursor);
  if (found == by_offset_.begin()) return {};
  cursor = (--found)->first;
  return take(*found->second);
}

void Ledger::release(ManagedBuffer& buffer) noexcept {
  Contents& contents = buffer.contents;
  if (contents.is_resident()) contents.pieces.clear();
  const std::lock_guard lock(mutex_);
  count(buffer, raw_bytes_by_tier(contents), contents.is_compressed() ? contents.block.size() : 0);
  buffer.is_claimed_ = false;
  enqueue(buffer);
  released_.notify_all();
}

Tier Ledger::tier(const ManagedBuffer& buffer) const {
  const std::lock_guard lock(mutex_);
  std::size_t tier = tier_count - 1;
  while (tier > 0 && buffer.raw_bytes_[tier] == 0) --tier;
  return static_cast<Tier>(tier);
}

TierCounters Ledger::counters(Tier tier) const {
  const std::lock_guard lock(mutex_);
  return counters_[index_of(tier)];
}

u64 Ledger::immovable_bytes() const {
  const std::lock_guard lock(mutex_);
  return immovable_bytes_;
}

}  // namespace zipflow::detail
