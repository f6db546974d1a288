#include "spill/shrink.hpp"

#include "spill/fork.hpp"
#include "spill/policy.hpp"
#include "spill/windows.hpp"

namespace zipflow::detail {
namespace {

// Overwrites a buffer with its own pieces, of which the last is what is still to do. It waits for each frame,
// since the next may overwrite that frame's input.
class InPlaceWriter {
 public:
  InPlaceWriter(Contents& contents, Workspace& workspace)
      : contents_(contents), workspace_(workspace), fork_(workspace) {
    contents.pieces.push_back(BufferPiece::in_place(0, contents.size));
  }

  u64 gap() const { return consumed_ - written_; }

  // Moves the next bytes as they are. If there is a gap, they must fit it or the reserve.
  void write_raw(u64 bytes) {
    prepare();
    fork_.move(place(), contents_.block.data() + consumed_, bytes);
    commit(bytes, bytes, false);
  }

  void write(const Sampled& input, const Windows& windows) {
    const u64 size = input.raw.size();
    const u64 reserve = workspace_.reserve().size();
    const std::vector<u64> plan = windows.plan(reserve);
    for (u64 start = 0; start < size;) {
      // Passing through the reserve costs a copy each way, so a fair gap is better, and a short first frame.
      const bool is_direct =
          gap() >= std::max<u64>(reserve / 2, frames::segment_bytes) || gap() >= windows.room(start, size);
      const u64 capacity = is_direct ? gap() : reserve;
      const u64 end = gap() == 0 && start == 0 && !plan.empty() ? plan[0] : windows.longest(start, capacity);
      start = write_piece(input, windows, {start, end},
                          is_direct ? std::span(place(), gap()) : workspace_.reserve());
    }
  }

 private:
  u8* place() const { return contents_.block.data() + written_; }

  // Returns where it got to. A window that overflows is halved, until it would fit as it is.
  u64 write_piece(const Sampled& input, const Windows& windows, OffsetRange window, std::span<u8> room) {
    const u64 sure = align_down(std::max<u64>(gap(), workspace_.reserve().size()), frames::segment_bytes);
    while (windows.share(window.start, window.end) > largest_useful_share ||
           !write_frame(input, window, room)) {
      if (window.size() <= sure) {
        write_raw(window.size());
        break;
      }
      window.end = window.start + std::max(align_down(window.size() / 2, frames::segment_bytes), sure);
    }
    return window.end;
  }

  bool write_frame(const Sampled& input, OffsetRange window, std::span<u8> room) {
    if (window.size() < smallest_compressed) return false;
    prepare();
    const u64 capacity = std::min(room.size(), align_down(window.size(), block_alignment));
    fork_.encode(input, window, room.first(capacity));
    fork_.finish();
    const u64 stored = workspace_.frame_size();
    if (stored == 0) return false;
    fork_.move(place(), room.data(), stored);
    commit(window.size(), stored, true);
    return true;
  }

  // Nothing may fail between overwriting raw bytes and saying so.
  void prepare() { contents_.pieces.reserve(std::bit_ceil(contents_.pieces.size() + 1)); }

  void commit(u64 raw_bytes, u64 bytes, bool is_frame) noexcept {
    std::vector<BufferPiece>& pieces = contents_.pieces;
    pieces.back() = {consumed_, raw_bytes, written_, bytes, is_frame};
    consumed_ += raw_bytes;
    written_ += align_up(bytes, block_alignment);
    if (consumed_ < contents_.size)
      pieces.push_back(BufferPiece::in_place(consumed_, contents_.size - consumed_));
  }

  Contents& contents_;
  Workspace& workspace_;
  Fork fork_;
  u64 consumed_ = 0;
  u64 written_ = 0;
};

bool write_planned(const Sampled& input, const Windows& windows, std::span<const u64> plan, Contents& out,
                   Workspace& workspace) {
  const FencedUse use(workspace.backend(), out.block.fences, workspace.stream());
  Fork fork(workspace);
  u64 start = 0;
  u64 offset = 0;
  for (const u64 end : plan) {
    const u64 next = windows.room(0, end);
    if (next == offset) return false;
    fork.encode(input, {start, end}, {out.block.data() + offset, next - offset}, out.pieces.size());
    out.pieces.push_back({start, end - start, offset, 0, true});
    start = end;
    offset = next;
  }
  fork.finish();
  for (std::size_t slot = 0; slot < plan.size(); ++slot) out.pieces[slot].bytes = workspace.frame_size(slot);
  return std::ranges::count(out.pieces, 0, &BufferPiece::bytes) == 0;
}

// Into a free block, with one wait and no copy. This also packs small buffers closely. The frames are those
// of the plan, since a single large one could not be restored in a full pool. The result has no block if it
// failed.
Contents shrink_elsewhere(const Sampled& input, const Windows& windows, Workspace& workspace, Pool& pool) {
  const u64 size = input.raw.size();
  const std::vector<u64> plan = windows.plan(workspace.reserve().size());
  if (plan.empty() || plan.size() > Workspace::tracks || windows.room(0, size) >= size) return {};
  Contents out{size, pool.take_mapped(windows.room(0, size))};
  if (!out.block || !write_planned(input, windows, plan, out, workspace)) return {};
  return out;
}

}  // namespace

double shrink(Contents& contents, u32 width, double largest_share, Workspace& workspace, Pool& pool) {
  double least_share = 1;
  Contents elsewhere;
  {
    const FencedUse use(workspace.backend(), contents.block.fences, workspace.stream());
    InPlaceWriter writer(contents, workspace);
    for (u64 offset = 0; offset < contents.size; offset += frames::max_frame_bytes) {
      const u64 bytes = std::min<u64>(contents.size - offset, frames::max_frame_bytes);
      const Sampled input = workspace.sample({contents.block.data() + offset, bytes}, width);
      const Windows windows(input);
      const double share = windows.share(0, bytes);
      least_share = std::min(least_share, share);
      if (share > largest_share && writer.gap() == 0) {
        writer.write_raw(bytes);
        continue;
      }
      if (bytes == contents.size) elsewhere = shrink_elsewhere(input, windows, workspace, pool);
      if (!elsewhere.block) writer.write(input, windows);
    }
  }
  if (elsewhere.block) contents = std::move(elsewhere);
  contents.shrink_block();
  return least_share;
}

}  // namespace zipflow::detail
