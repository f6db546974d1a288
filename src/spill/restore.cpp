#include "spill/restore.hpp"

#include "spill/fork.hpp"

namespace zipflow::detail {
namespace {

void read_pieces(Contents& contents, Block& target, Workspace& workspace, Courier& courier) {
  const FencedUse writing(workspace.backend(), target.fences, workspace.stream());
  Fork fork(workspace);
  for (std::size_t index = contents.pieces.size(); index-- > 0;) {
    BufferPiece& piece = contents.pieces[index];
    const std::span<u8> raw(target.data() + piece.raw_offset, piece.raw_bytes);
    u8* stored = raw.data();
    if (piece.is_on_device()) {
      stored = contents.block.data() + piece.offset;
    } else if (piece.is_frame) {
      const u64 room = align_up(piece.bytes, block_alignment);
      stored = room <= piece.gap() ? raw.data() - room : workspace.reserve().data();
    }
    if (!piece.is_on_device()) fork.fetch(courier, piece.extents, {stored, piece.bytes});
    piece.is_frame ? fork.decode({stored, piece.bytes}, raw) : fork.move(raw.data(), stored, piece.bytes);
    if (&target == &contents.block) piece = BufferPiece::in_place(piece.raw_offset, piece.raw_bytes);
  }
}

}  // namespace

void restore(Contents& contents, Block target, Workspace& workspace, Courier& courier) {
  if (target) {
    {
      const FencedUse reading(workspace.backend(), contents.block.fences, workspace.stream());
      read_pieces(contents, target, workspace, courier);
    }
    contents.block = std::move(target);
  } else {
    read_pieces(contents, contents.block, workspace, courier);
  }
  contents.pieces.clear();
}

}  // namespace zipflow::detail
