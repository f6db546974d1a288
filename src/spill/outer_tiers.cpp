#include "spill/outer_tiers.hpp"

namespace zipflow::detail {
namespace {

// Leaves the last `bytes` of a raw piece as a piece of their own, after it.
void split_piece(std::vector<BufferPiece>& pieces, std::size_t index, u64 bytes) {
  const u64 kept = pieces[index].bytes - bytes;
  pieces.insert(pieces.begin() + index + 1,
                BufferPiece{pieces[index].raw_offset + kept, bytes, pieces[index].offset + kept, bytes});
  pieces[index].raw_bytes = pieces[index].bytes = kept;
}

}  // namespace

u64 OuterTiers::take(u64 bytes, Tier nearest, Extents& extents) {
  u64 taken = 0;
  for (Store& store : stores_) {
    if (store.tier() >= nearest) taken += store.take(bytes - taken, extents);
  }
  return taken;
}

bool OuterTiers::evict(Contents& contents, Tier nearest, Sending sending) {
  std::vector<BufferPiece>& pieces = contents.pieces;
  if (pieces.empty()) pieces.push_back(BufferPiece::in_place(0, contents.size));
  std::deque<Extents> destinations;  // of the pieces that leave, last first
  std::vector<Parcel> parcels;
  for (std::size_t index = pieces.size(); index-- > 0;) {
    if (!pieces[index].is_on_device()) continue;
    Extents extents;
    const u64 taken = take(pieces[index].bytes, nearest, extents);
    const u64 kept = pieces[index].bytes - taken;
    if (kept != 0 && (taken == 0 || pieces[index].is_frame)) break;
    if (kept != 0) split_piece(pieces, index, taken);
    parcels.push_back({contents.block.data() + pieces[index].offset + kept,
                       &destinations.emplace_back(std::move(extents))});
    if (kept != 0) break;
  }
  if (parcels.empty()) return false;

  {
    const FencedUse reading(backend_, contents.block.fences, courier_.stream());
    courier_.send(parcels);
  }
  if (sending == Sending::finished) {
    finish(backend_, contents.block.fences);
    contents.block.fences.clear();
  }
  for (auto piece = pieces.rbegin(); !destinations.empty(); ++piece) {
    if (!piece->is_on_device()) continue;
    piece->extents = std::move(destinations.front());
    destinations.pop_front();
  }
  contents.shrink_block();
  return true;
}

bool OuterTiers::demote(Contents& contents, Tier nearest) {
  for (BufferPiece& piece : contents.pieces) {
    Extents& extents = piece.extents;
    for (std::size_t index = extents.size(); index-- > 0;) {
      if (extents[index].tier() >= nearest) continue;
      Extents further;
      if (take(extents[index].bytes, nearest, further) < extents[index].bytes) return false;
      courier_.forward(extents[index], further);
      extents.insert(extents.begin() + index + 1, std::move_iterator(further.begin()),
                     std::move_iterator(further.end()));
      extents.erase(extents.begin() + index);
    }
  }
  return true;
}

}  // namespace zipflow::detail
