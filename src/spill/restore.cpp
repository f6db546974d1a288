#include "spill/restore.hpp"

namespace zipflow::detail {
namespace {

// Fences the block that it writes, however it ends.
class PieceReader {
 public:
  PieceReader(const u8* source, Block& target, Workspace& workspace, Courier& courier)
      : source_(source),
        target_(target),
        workspace_(workspace),
        courier_(courier),
        backend_(workspace.backend()),
        decoding_(backend_, target.fences, workspace.stream()) {}

  void read(BufferPiece& piece) {
    const std::span<u8> raw(target_.data() + piece.raw_offset, piece.raw_bytes);
    if (!piece.is_on_device()) return piece.is_frame ? fetch_frame(piece, raw) : fetch(piece, raw.data());
    const u8* stored = source_ + piece.offset;
    if (!piece.is_frame) return workspace_.move(raw.data(), stored, piece.bytes);
    workspace_.decode({workspace_.set_apart({stored, piece.bytes}, raw), piece.bytes}, raw);
  }

 private:
  // Memory that the workspace's stream may still be using.
  struct Hazard {
    std::span<const u8> memory;
    Fences fences;
  };

  void fetch(BufferPiece& piece, u8* place) {
    if (!fetching_) {
      fetching_.emplace(backend_, target_.fences, courier_.stream());
      add_hazard(workspace_.reserve());
    }
    for (const auto& [memory, fences] : hazards_) {
      if (overlap(memory, {place, piece.bytes})) wait_for(backend_, fences, courier_.stream());
    }
    courier_.fetch({place, &piece.extents});
  }

  void fetch_frame(BufferPiece& piece, std::span<u8> raw) {
    const u64 room = align_up(piece.bytes, block_alignment);
    const std::span<u8> frame(room <= piece.gap() ? raw.data() - room : workspace_.reserve().data(),
                              piece.bytes);
    // Even if the fetch fails, what it has queued must be over before the reserve is used again.
    StreamGuard guard(backend_, courier_.stream());
    fetch(piece, frame.data());
    wait_for(backend_, fence_after(backend_, courier_.stream()), workspace_.stream());
    guard.dismiss();
    workspace_.decode(frame, raw);
    add_hazard(frame);
  }

  void add_hazard(std::span<const u8> memory) {
    hazards_.push_back({memory, fence_after(backend_, workspace_.stream())});
  }

  const u8* source_;
  Block& target_;
  Workspace& workspace_;
  Courier& courier_;
  Backend& backend_;
  FencedUse decoding_;
  std::optional<FencedUse> fetching_;
  std::vector<Hazard> hazards_;
};

}  // namespace

void restore(Contents& contents, Block target, Workspace& workspace, Courier& courier) {
  const bool is_in_place = !target;
  {
    std::optional<FencedUse> reading;
    if (!is_in_place) reading.emplace(workspace.backend(), contents.block.fences, workspace.stream());
    PieceReader reader(contents.block.data(), is_in_place ? contents.block : target, workspace, courier);
    for (auto piece = contents.pieces.rbegin(); piece != contents.pieces.rend(); ++piece) {
      reader.read(*piece);
      if (is_in_place) *piece = BufferPiece::in_place(piece->raw_offset, piece->raw_bytes);
    }
  }
  if (!is_in_place) contents.block = std::move(target);
  contents.pieces.clear();
}

}  // namespace zipflow::detail
