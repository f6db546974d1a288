#include "spill/spiller.hpp"

#include "base/error.hpp"
#include "spill/restore.hpp"
#include "spill/shrink.hpp"

namespace zipflow::detail {
namespace {

// Larger blocks leave little of their slabs unused, and are not moved to close gaps.
constexpr u64 most_slabs_to_compact = 4;

constexpr u64 less_or_zero(u64 value, u64 other) { return value - std::min(value, other); }

}  // namespace

Spiller::Spiller(const SpillSettings& settings, Pool& pool, Ledger& ledger)
    : settings_(settings),
      pool_(pool),
      ledger_(ledger),
      workspace_(*settings.machine.backend, *settings.machine.codec, settings.reserve_bytes,
                 settings.device_budget),
      courier_(workspace_.backend(), settings.machine.bounce_bytes,
               std::min(thread_count(0), settings.machine.most_threads)),
      outer_(workspace_.backend(), courier_,
             {Tier::pinned, settings.pinned_budget, settings.machine.chunk_bytes,
              settings.machine.chunk_bytes, [this](u64 bytes) { return courier_.allocate_pinned(bytes); }},
             {Tier::pageable, settings.pageable_budget, settings.machine.chunk_bytes,
              settings.machine.bounce_bytes, allocate_host},
             {Tier::disk, settings.disk_budget, settings.machine.chunk_bytes, settings.machine.bounce_bytes,
              nullptr, settings.machine.file}) {
  if (!settings.compress || settings.traits.shared_with_host) return;
  const std::optional<Speeds>& known = settings.machine.speeds;
  largest_share_before_host_ =
      largest_share_before_host(settings.traits, known ? *known : measure_speeds(workspace_));
}

u64 Spiller::compressed_room() const {
  return less_or_zero(settings_.compressed_budget, ledger_.counters(Tier::compressed).bytes);
}

bool Spiller::compress(ManagedBuffer& buffer, bool is_bound_for_disk) {
  Contents& contents = buffer.contents;
  buffer.was_sampled = true;
  if (!settings_.compress || !contents.is_resident() || contents.size < smallest_compressed) return false;
  const double size = contents.size;
  const double host_room = static_cast<double>(outer_.room(Tier::pinned)) + outer_.room(Tier::pageable);
  const double room = host_room + outer_.room(Tier::disk) + compressed_room();
  // Anything beats the disk, and frames that have nowhere to go are not written.
  const bool has_host = !is_bound_for_disk && host_room >= size;
  const double largest_share =
      std::min(has_host ? largest_share_before_host_ : largest_useful_share, room / size);
  if (largest_share <= 0 || !buffer.backoff.allows(largest_share)) return false;

  contents.pieces.clear();
  const double share = shrink(contents, buffer.width, largest_share, workspace_, pool_);
  if (contents.is_resident()) {
    buffer.backoff.count_failure(share > largest_share ? share : 1);
    return false;
  }
  buffer.backoff = {};
  return true;
}

// The buffer has just been compressed, and the ledger does not count it yet.
void Spiller::keep_compressed_budget(ManagedBuffer& buffer) {
  const u64 bytes = buffer.contents.block.size();
  while (bytes <= settings_.compressed_budget && bytes > compressed_room()) {
    const Ledger::Claim older = ledger_.claim_before(Ledger::compressed, buffer);
    if (!older || !outer_.evict(older->contents)) break;
  }
  if (bytes > compressed_room()) outer_.evict(buffer.contents);
}

bool Spiller::spill_victim(ManagedBuffer& victim, Ledger::Queue queue) {
  // A victim that is about to move is asked again: with the host full, compressing may pay now.
  if (!compress(victim, false)) return queue == Ledger::on_device && outer_.evict(victim.contents);
  keep_compressed_budget(victim);
  return true;
}

// Moves small blocks into the gaps before them, so that slabs empty, if the gaps add up to `wanted`. Those
// that could not be closed the last time are `stubborn`.
bool Spiller::compact(const Shortfall& shortfall, u64 wanted, u64& stubborn) {
  const auto gaps = [&] {
    const PoolUsage usage = pool_.usage();
    return usage.occupied - usage.used;
  };
  stubborn = std::min(stubborn, gaps());
  if (gaps() - stubborn < std::max(wanted, pool_.slab_bytes())) return false;
  for (const SpillRank& rank : ledger_.small_blocks(most_slabs_to_compact * pool_.slab_bytes())) {
    const u64 occupied = pool_.usage().occupied;
    if (const Ledger::Claim buffer = ledger_.claim(rank)) {
      Block& block = buffer->contents.block;
      Block lower = pool_.take_before(block);
      if (!lower) continue;
      {
        const FencedUse reading(workspace_.backend(), block.fences, workspace_.stream());
        const FencedUse writing(workspace_.backend(), lower.fences, workspace_.stream());
        workspace_.backend().copy(lower.data(), block.data(), block.size(), workspace_.stream());
      }
      block = std::move(lower);
    }
    if (pool_.usage().occupied < occupied && shortfall() == 0) return true;
  }
  stubborn = gaps();
  return false;
}

// Compresses all that it must before it moves anything. It goes round again because leases end meanwhile.
bool Spiller::spill_until_met(const Shortfall& shortfall) {
  u64 stubborn = 0;
  for (bool has_progressed = true; std::exchange(has_progressed, false);) {
    for (const Ledger::Queue queue : {Ledger::unsampled, Ledger::on_device}) {
      SpillRank cursor = before_every_rank;
      for (bool has_changed = true;;) {
        if (has_changed) {
          const u64 lacking = shortfall();
          if (lacking == 0 || compact(shortfall, lacking, stubborn)) return true;
        }
        const Ledger::Claim victim = ledger_.claim_next(queue, cursor);
        if (!victim) break;
        has_changed = spill_victim(*victim, queue);
        has_progressed |= has_changed;
      }
    }
  }
  return compact(shortfall, 0, stubborn) || shortfall() == 0;
}

u64 Spiller::free_slabs(u64 bytes) {
  const u64 before = pool_.usage().occupied;
  const auto freed = [&] { return less_or_zero(before, pool_.usage().occupied); };
  spill_until_met([&] { return less_or_zero(bytes, freed()); });
  return freed();
}

// For a request that has just failed.
u64 Spiller::shortfall_of(u64 bytes) const {
  const PoolUsage usage = pool_.usage();
  return std::max<u64>(1, less_or_zero(bytes, usage.reachable - usage.occupied));
}

// So that nothing is spilled in vain.
void Spiller::require_possible(u64 bytes) const {
  const u64 immovable = ledger_.immovable_bytes();
  if (bytes > less_or_zero(pool_.budget(), immovable)) {
    fail(ErrorCode::out_of_memory,
         "{} bytes do not fit the device budget of {}, of which {} are leased or allocated", bytes,
         pool_.budget(), immovable);
  }
}

void Spiller::fail_for_room(u64 bytes) const {
  const PoolUsage usage = pool_.usage();
  const u64 immovable = ledger_.immovable_bytes();
  const char* cause = "leased and allocated blocks touch too many of its slabs";
  if (usage.reachable < pool_.budget()) cause = "the device has no more memory to give it";
  if (usage.used > immovable) cause = "the other tiers have no room for what it holds";
  fail(ErrorCode::out_of_memory,
       "no room for {} bytes in a pool of {}, of which {} are leased or allocated: {}", bytes,
       usage.reachable, immovable, cause);
}

Block Spiller::make_room(u64 bytes) {
  require_possible(bytes);
  Block block;
  if (!spill_until_met([&] { return (block = pool_.take(bytes)) ? 0 : shortfall_of(bytes); }))
    fail_for_room(bytes);
  return block;
}

Block Spiller::make_room(ManagedBuffer& claimed) {
  Contents& contents = claimed.contents;
  require_possible(contents.size);
  Block target;
  if (contents.block.size() >= contents.size) return target;
  const Shortfall shortfall = [&] {
    const bool is_met = (target = pool_.take_mapped(contents.size)) ||
                        pool_.extend(contents.block, contents.size) || (target = pool_.take(contents.size));
    return is_met ? 0 : shortfall_of(contents.size);
  };
  // If it cannot grow where it lies, and does not fit beside its own frames, they go out and come back.
  if (!spill_until_met(shortfall) && !(outer_.evict(contents) && spill_until_met(shortfall)))
    fail_for_room(contents.size);
  return target;
}

void Spiller::restore(ManagedBuffer& claimed, Block target) {
  detail::restore(claimed.contents, std::move(target), workspace_, courier_);
  workspace_.check_decoded();
}

void Spiller::spill(ManagedBuffer& claimed, Tier tier) {
  Contents& contents = claimed.contents;
  if (tier == Tier::device || contents.size == 0) return;
  const bool has_shrunk = compress(claimed, tier == Tier::disk);
  if (tier == Tier::compressed && !contents.is_resident()) {
    if (has_shrunk) keep_compressed_budget(claimed);
    return;
  }
  outer_.evict(contents, tier);
  if (contents.block || !outer_.demote(contents, tier))
    fail(ErrorCode::out_of_memory, "cannot spill {} bytes that far: the tiers from there on are full",
         contents.size);
}

}  // namespace zipflow::detail
