#include "spill/spiller.hpp"

#include "base/error.hpp"
#include "device/nvtx.hpp"
#include "spill/restore.hpp"
#include "spill/shrink.hpp"

namespace zipflow::detail {
namespace {

// A compaction that failed is tried again once the gaps have grown by one part in so many.
constexpr u64 gap_growth_parts = 8;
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

// The most that a buffer may keep for compressing it to be worth while: 0 if it never is.
double Spiller::largest_share(u64 bytes, bool is_bound_for_disk) const {
  if (!settings_.compress || bytes < smallest_compressed) return 0;
  const double size = bytes;
  const double host_room = static_cast<double>(outer_.room(Tier::pinned)) + outer_.room(Tier::pageable);
  const double room = std::max<double>(host_room + outer_.room(Tier::disk), compressed_room());
  // Anything beats the disk, and frames that have nowhere to go are not written.
  const bool has_host = !is_bound_for_disk && host_room >= size;
  return std::min(has_host ? largest_share_before_host_ : largest_useful_share, room / size);
}

bool Spiller::compress(ManagedBuffer& buffer, bool is_bound_for_disk) {
  Contents& contents = buffer.contents;
  buffer.was_sampled = true;
  if (!contents.is_resident()) return false;
  const double most = largest_share(contents.size, is_bound_for_disk);
  if (most <= 0 || !buffer.backoff.allows(most)) return false;

  contents.pieces.clear();
  const double share = shrink(contents, buffer.width, most, workspace_, pool_);
  if (contents.is_resident()) {
    buffer.backoff.count_failure(share > most ? share : 1);
    return false;
  }
  buffer.backoff = {};
  return true;
}

// The buffer has just been compressed, and the ledger does not count it yet. False if that had to be undone.
bool Spiller::keep_compressed_budget(ManagedBuffer& buffer) {
  Contents& contents = buffer.contents;
  const auto is_over = [&] { return contents.is_compressed() && contents.block.size() > compressed_room(); };
  while (is_over() && contents.block.size() <= settings_.compressed_budget) {
    const Ledger::Claim older = ledger_.claim_before(Ledger::compressed, buffer);
    if (!older || !outer_.evict(older->contents)) break;
  }
  if (is_over()) outer_.evict(contents);
  Block target;
  if (!is_over() || !find_place(contents, target)) return true;
  restore(buffer, std::move(target));
  return false;
}

bool Spiller::spill_victim(ManagedBuffer& victim, Ledger::Queue queue) {
  const NvtxRange range("spill");
  // A victim that is about to move is asked again: with the host full, compressing may pay now.
  if (compress(victim, false) && keep_compressed_budget(victim)) return true;
  return queue == Ledger::on_device && outer_.evict(victim.contents);
}

void Spiller::relocate(Block& block, Block place) {
  {
    const FencedUse reading(workspace_.backend(), block.fences, workspace_.stream());
    const FencedUse writing(workspace_.backend(), place.fences, workspace_.stream());
    workspace_.backend().copy(place.data(), block.data(), block.size(), workspace_.stream());
  }
  block = std::move(place);
}

// Moves small blocks into the gaps before them, so that slabs empty, if the gaps add up to `wanted`.
bool Spiller::compact(const Shortfall& shortfall, u64 wanted) {
  const u64 gaps = pool_.usage().gaps();
  stubborn_gaps_ = std::min(stubborn_gaps_, gaps);
  if (gaps - stubborn_gaps_ < std::max({wanted, pool_.slab_bytes(), stubborn_gaps_ / gap_growth_parts}))
    return false;
  u64 largest = most_slabs_to_compact * pool_.slab_bytes();
  u64 cursor = ~u64{0};
  while (const Ledger::Claim buffer = ledger_.claim_below(cursor)) {
    Block& block = buffer->contents.block;
    if (block.size() > largest) continue;
    const u64 occupied = pool_.usage().occupied;
    if (Block lower = pool_.take_before(block)) {
      relocate(block, std::move(lower));
    } else {
      largest = block.size() - 1;  // the rest have even fewer gaps before them
    }
    if (pool_.usage().occupied < occupied && shortfall() == 0) return true;
  }
  stubborn_gaps_ = pool_.usage().gaps();
  return shortfall() == 0;
}

// The last resort of a request: copies blocks of any size end to end, to new addresses.
bool Spiller::repack(const Shortfall& shortfall) {
  if (pool_.usage().gaps() < pool_.slab_bytes()) return false;
  const u64 first = pool_.open_place();
  u64 next = first;
  u64 cursor = ~u64{0};
  while (const Ledger::Claim buffer = ledger_.claim_below(cursor)) {
    if (first <= cursor && cursor < next) continue;
    Block& block = buffer->contents.block;
    if (Block place = pool_.take_at({next, next + block.size()})) {
      next += block.size();
      relocate(block, std::move(place));
    }
  }
  return shortfall() == 0;
}

// Compresses all that it must before it moves anything. It goes round again because leases end meanwhile.
bool Spiller::spill_until_met(const Shortfall& shortfall) {
  for (bool has_progressed = true; std::exchange(has_progressed, false);) {
    for (const Ledger::Queue queue : {Ledger::unsampled, Ledger::on_device}) {
      SpillRank cursor = before_every_rank;
      for (bool has_changed = true;;) {
        if (has_changed) {
          const u64 lacking = shortfall();
          if (lacking == 0 || compact(shortfall, lacking)) return true;
        }
        const Ledger::Claim victim = ledger_.claim_next(queue, cursor);
        if (!victim) break;
        has_changed = spill_victim(*victim, queue);
        has_progressed |= has_changed;
      }
    }
  }
  stubborn_gaps_ = 0;
  return shortfall() == 0 || compact(shortfall, 0);
}

u64 Spiller::free_slabs(u64 bytes) {
  stubborn_gaps_ = 0;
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
  const Shortfall shortfall = [&] { return (block = pool_.take(bytes)) ? 0 : shortfall_of(bytes); };
  if (!spill_until_met(shortfall) && !repack(shortfall)) fail_for_room(bytes);
  return block;
}

// Spills nothing. There is no target if the buffer's own block has its full size now.
bool Spiller::find_place(Contents& contents, Block& target) {
  Block& block = contents.block;
  if (block.size() >= contents.size) return true;
  target = pool_.take_mapped(contents.size);
  if (target || pool_.extend(block, contents.size)) return true;
  target = pool_.take(contents.size);
  if (target) return true;
  Block roomier = pool_.take_roomier(block, contents.size);
  if (!roomier) return false;
  relocate(block, std::move(roomier));
  return pool_.extend(block, contents.size);
}

Block Spiller::make_room(ManagedBuffer& claimed) {
  Contents& contents = claimed.contents;
  require_possible(contents.size);
  Block target;
  const Shortfall shortfall = [&] { return find_place(contents, target) ? 0 : shortfall_of(contents.size); };
  // If it cannot grow where it lies, and there is no room to copy its frames, they go out and come back.
  if (!spill_until_met(shortfall) && !(outer_.evict(contents) && spill_until_met(shortfall)) &&
      !repack(shortfall))
    fail_for_room(contents.size);
  return target;
}

void Spiller::restore(ManagedBuffer& claimed, Block target) {
  const NvtxRange range("restore");
  detail::restore(claimed.contents, std::move(target), workspace_, courier_);
  workspace_.check_decoded();
}

void Spiller::spill(ManagedBuffer& claimed, Tier tier) {
  if (tier == Tier::device || claimed.contents.size == 0) return;
  const NvtxRange range("spill");
  send_on(claimed, compress(claimed, tier == Tier::disk), tier, Sending::finished);
}

void Spiller::send_on(ManagedBuffer& claimed, bool has_shrunk, Tier tier, Sending sending) {
  Contents& contents = claimed.contents;
  if (tier != Tier::compressed) outer_.evict(contents, tier, sending);
  if (has_shrunk) keep_compressed_budget(claimed);
  if (tier == Tier::compressed && !contents.is_resident()) return;
  outer_.evict(contents, tier, sending);
  if (contents.block || !outer_.demote(contents, tier))
    fail(ErrorCode::out_of_memory, "cannot spill {} bytes that far: the tiers from there on are full",
         contents.size);
}

}  // namespace zipflow::detail
