// Copies between the caller's memory and spilled buffers, which never hold a buffer raw in the pool if it
// compresses. What crosses the link passes through a ring of the pool's memory, so the link works ahead of
// the caller's stream, or behind it, with no thread and no guess at what is wanted next.
#include "device/nvtx.hpp"
#include "spill/shrink.hpp"
#include "spill/spiller.hpp"

namespace zipflow::detail {
namespace {

// A frame that is being written or decoded, one that is crossing, and one that is next.
constexpr u64 reserves_in_ring = 3;

}  // namespace

// Spills nothing.
Block Spiller::take_for(Tier tier, u64 bytes) {
  Block block;
  if (tier > Tier::compressed) block = pool_.take_in_turn(bytes, reserves_in_ring * settings_.reserve_bytes);
  return block ? std::move(block) : pool_.take(bytes);
}

bool Spiller::compress_from(OutsideBytes source, ManagedBuffer& buffer, Tier tier,
                            const RoomMaker& room_maker) {
  const u64 size = source.bytes.size();
  const double most = largest_share(size, tier == Tier::disk);
  // The scratch has room for the sample of no more than that.
  if (most <= 0 || size > std::min<u64>(frames::max_frame_bytes, settings_.device_budget)) return false;
  Backend& backend = workspace_.backend();
  wait_for(backend, fence_after(backend, source.stream), workspace_.stream());
  StreamGuard guard(backend, workspace_.stream());
  Sampled input = workspace_.sample(source.bytes, buffer.width);
  const Windows windows(input);
  if (const double share = windows.share(0, size); share > most) {
    buffer.backoff.count_failure(share);
    return false;
  }
  const std::vector<PlannedFrame> plan = windows.plan(workspace_.reserve().size(), Workspace::slots);
  if (plan.empty()) return false;
  Block block = take_for(tier, plan.back().room.end);
  if (!block) {
    block = room_maker(plan.back().room.end);
    input = workspace_.sample(source.bytes, buffer.width);  // the victims' samples have replaced it
  }
  Contents shrunk = shrink_into(std::move(block), input, plan, workspace_);
  if (!shrunk.block) return false;
  buffer.contents = std::move(shrunk);
  buffer.contents.shrink_block();
  return true;
}

void Spiller::store(ManagedBuffer& claimed, OutsideBytes source, Tier tier, const RoomMaker& room_maker) {
  const NvtxRange range("store");
  if (tier != Tier::device && compress_from(source, claimed, tier, room_maker))
    return send_on(claimed, true, tier, Sending::queued);
  const u64 size = source.bytes.size();
  Block& block = claimed.contents.block;
  block = take_for(tier, size);
  if (!block) block = room_maker(size);
  {
    const FencedUse writing(workspace_.backend(), block.fences, source.stream);
    workspace_.backend().copy(block.data(), source.bytes.data(), size, source.stream);
  }
  if (tier != Tier::device) send_on(claimed, compress(claimed, tier == Tier::disk), tier, Sending::queued);
}

void Spiller::read(Contents& claimed, std::span<u8> to, Stream stream, const RoomMaker& room_maker) {
  const NvtxRange range("read");
  Backend& backend = workspace_.backend();
  for (BufferPiece& piece : claimed.pieces) {
    Block landing;
    if (!piece.is_on_device()) {
      landing = take_for(Tier::pinned, piece.bytes);
      if (!landing) landing = room_maker(piece.bytes);
      const FencedUse writing(backend, landing.fences, courier_.stream());
      courier_.fetch({landing.data(), &piece.extents});
    }
    const FencedUse reading(backend, landing ? landing.fences : claimed.block.fences, stream);
    const std::span<const u8> stored(landing ? landing.data() : claimed.block.data() + piece.offset,
                                     piece.bytes);
    const std::span<u8> raw = to.subspan(piece.raw_offset, piece.raw_bytes);
    piece.is_frame ? workspace_.decode(stored, raw, stream)
                   : backend.copy(raw.data(), stored.data(), raw.size(), stream);
  }
  workspace_.check_decoded();
}

}  // namespace zipflow::detail
