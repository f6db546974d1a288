// Where the bytes of a buffer are. Every step of a spill or a restore leads from one valid state of this to
// another, so a failure at any step leaves the data whole.
//
// Pieces are in order, and cover the buffer. On the device they lie in one block, each at or before its raw
// place, and the *gap* between the two is free once the later pieces are gone. No piece that has to be moved
// or decoded is larger than both its gap and the reserve. So the block can always be restored in place, from
// its last piece to its first, with no other memory.
#pragma once

#include "spill/pool.hpp"
#include "spill/store.hpp"

namespace zipflow::detail {

struct BufferPiece {
  u64 raw_offset = 0;
  u64 raw_bytes = 0;
  u64 offset = 0;  // in the block; kept after it has left
  u64 bytes = 0;
  bool is_frame = false;
  Extents extents;  // none while it is on the device

  static BufferPiece in_place(u64 offset, u64 bytes) { return {offset, bytes, offset, bytes}; }
  u64 gap() const { return raw_offset - offset; }
  bool is_on_device() const { return extents.empty(); }
  bool is_in_place() const { return is_on_device() && !is_frame && gap() == 0; }
};

struct Contents {
  u64 size = 0;
  Block block;
  std::vector<BufferPiece> pieces;  // none if the block simply holds the buffer

  bool is_resident() const { return std::ranges::all_of(pieces, &BufferPiece::is_in_place); }
  bool is_compressed() const {
    return std::ranges::any_of(
        pieces, [](const BufferPiece& piece) { return piece.is_frame && piece.is_on_device(); });
  }
  // Frees what lies beyond the last piece on the device.
  void shrink_block() {
    const auto last = std::find_if(pieces.rbegin(), pieces.rend(), std::mem_fn(&BufferPiece::is_on_device));
    block.shrink(last == pieces.rend() ? 0 : last->offset + last->bytes);
  }
};

}  // namespace zipflow::detail
