#include "spill/shrink.hpp"

#include "spill/fork.hpp"
#include "spill/policy.hpp"
#include "spill/windows.hpp"

namespace zipflow::detail {
namespace {

// Overwrites a buffer with its own pieces, of which the last is what is still to do.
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

  // The start of the buffer, with one wait. Each frame overwrites the input of those before it, and so is
  // written only if they have fitted.
  void write_planned(const Sampled& input, std::span<const PlannedFrame> plan) {
    contents_.pieces.reserve(plan.size() + 1);
    std::size_t queued = 0;
    try {
      for (; queued < plan.size(); ++queued) queue_planned(input, plan[queued], queued);
      fork_.finish();
    } catch (...) {
      fork_.drain();
      commit_planned(plan.first(queued));
      throw;
    }
    commit_planned(plan);
  }

  // What is left of the input, which starts at `offset` in the buffer. It waits for each frame.
  void write_rest(const Sampled& input, u64 offset, const Windows& windows) {
    const u64 size = input.raw.size();
    const u64 reserve = workspace_.reserve().size();
    for (u64 start = consumed_ - offset; start < size;) {
      // Passing through the reserve costs a copy each way, so a fair gap is better.
      const bool is_direct =
          gap() >= std::max<u64>(reserve / 2, frames::segment_bytes) || gap() >= windows.room(start, size);
      const std::span<u8> room = is_direct ? std::span(place(), gap()) : workspace_.reserve();
      start = write_piece(input, windows, {start, windows.longest(start, room.size())}, room);
    }
  }

 private:
  u8* place() const { return contents_.block.data() + written_; }

  void queue_planned(const Sampled& input, PlannedFrame frame, std::size_t slot) {
    const std::span<u8> room(contents_.block.data() + frame.room.start, frame.room.size());
    FramePart part{frame.window.start, frame.window.size()};
    if (slot != 0) part.after = &workspace_.frame_size(slot - 1);
    const std::span<u8> target = slot == 0 ? workspace_.reserve().first(room.size()) : room;
    fork_.encode(input, part, target, slot);
    if (slot == 0) fork_.copy_frame(room.data(), target);
  }

  void commit_planned(std::span<const PlannedFrame> plan) noexcept {
    for (std::size_t slot = 0; slot < plan.size() && workspace_.frame_size(slot) != 0; ++slot) {
      written_ = plan[slot].room.start;
      commit(plan[slot].window.size(), workspace_.frame_size(slot), true);
    }
  }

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
    fork_.encode(input, {window.start, window.size()}, room.first(capacity));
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

}  // namespace

// This also packs small buffers closely. The frames are those of the plan, since a single large one could not
// be restored in a full pool.
Contents shrink_into(Block block, const Sampled& input, std::span<const PlannedFrame> plan,
                     Workspace& workspace) {
  Contents out{input.raw.size(), std::move(block)};
  if (!out.block) return {};
  {
    const FencedUse use(workspace.backend(), out.block.fences, workspace.stream());
    Fork fork(workspace);
    for (std::size_t slot = 0; slot < plan.size(); ++slot) {
      const auto [window, room] = plan[slot];
      fork.encode(input, {window.start, window.size()}, {out.block.data() + room.start, room.size()}, slot);
    }
    fork.finish();
  }
  for (const auto [window, room] : plan) {
    const u64 stored = workspace.frame_size(out.pieces.size());
    if (stored == 0) return {};
    out.pieces.push_back({window.start, window.size(), room.start, stored, true});
  }
  return out;
}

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
      std::vector<PlannedFrame> plan;
      if (offset == 0) plan = windows.plan(workspace.reserve().size(), Workspace::slots);
      if (!plan.empty()) {
        if (bytes == contents.size)
          elsewhere = shrink_into(pool.take_mapped(plan.back().room.end), input, plan, workspace);
        if (elsewhere.block) break;
        writer.write_planned(input, plan);
      }
      writer.write_rest(input, offset, windows);
    }
  }
  if (elsewhere.block) contents = std::move(elsewhere);
  contents.shrink_block();
  return least_share;
}

}  // namespace zipflow::detail
