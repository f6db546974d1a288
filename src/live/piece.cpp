#include "live/piece.hpp"

namespace zipflow::detail::live {

// Beside its whole tiles, a part has one that leads up to a row, a short one, and one that is less than a
// row.
u64 Piece::room() const {
  constexpr u64 odd_tiles = 3;
  const auto less = [](u64 have, u64 need) { return have - std::min(have, need); };
  return std::min(less(size_ - line_ - used_, odd_tiles * payload_alignment),
                  less(line_ / sizeof(wire::Tile) - count_, odd_tiles) * wire::tile_bytes);
}

void Piece::clear() {
  count_ = used_ = link_bytes = 0;
  host_places.clear();
}

// The CPU is fastest where its rows are cache lines.
wire::Tile Piece::first_tile(wire::Plan plan, u8* on_gpu, const u8* on_host, u64 bytes) {
  const u64 to_a_line = -reinterpret_cast<u64>(on_host) % wire::row_bytes;
  bytes = std::min<u64>(bytes, to_a_line != 0 && to_a_line % plan.width == 0 ? to_a_line : wire::tile_bytes);
  if (bytes < 2 * wire::row_bytes) {
    plan = {bytes % plan.width == 0 ? plan.width : u8{1}, wire::Method::plain};
  } else {
    bytes = align_down(bytes, wire::row_bytes);
  }
  wire::Tile tile{.place = on_gpu, .bytes = static_cast<u32>(bytes), .plan = plan};
  if (plan.method == wire::Method::plain) tile.make_plain();
  return tile;
}

}  // namespace zipflow::detail::live
