#include "runtime/pieces.hpp"

namespace zipflow::detail {
namespace {

// Smaller copies do not fill the link. Larger pieces need fewer launches, each of which fills the card.
constexpr u64 smallest_piece = 4 * mebibyte;
constexpr u64 largest_piece = 48 * mebibyte;
// About how much faster kernels write than the link reads.
constexpr u64 decode_speed_over_link = 32;

struct Piece {
  TaskRange tasks;
  u64 copy_time = 0;  // both as bytes over the link
  u64 decode_time = 0;
  bool has_tables = false;

  void append(const Piece& next) {
    tasks.end = next.tasks.end;
    copy_time += next.copy_time;
    decode_time += next.decode_time;
    has_tables |= next.has_tables;
  }
};

// Shared tables lead. Then comes Johnson's rule for two machines: first the pieces that decode slower than
// they copy, shortest copy first; then the others, shortest decode last.
bool goes_before(const Piece& a, const Piece& b) {
  if (a.has_tables || b.has_tables) return a.has_tables && !b.has_tables;
  const bool a_early = a.copy_time < a.decode_time;
  const bool b_early = b.copy_time < b.decode_time;
  if (a_early != b_early) return a_early;
  return a_early ? a.copy_time < b.copy_time : a.decode_time > b.decode_time;
}

// The shortest stretches of tasks that no reference leaves.
std::vector<Piece> clusters_of(std::span<const ChunkTask> tasks) {
  std::vector<std::size_t> reach(tasks.size());
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    for (const TaskInput& input : tasks[task].inputs) {
      if (input.table != nullptr) continue;
      const auto [first, last] = std::minmax({task, std::size_t{input.task}});
      reach[first] = std::max(reach[first], last);
    }
  }
  std::vector<Piece> clusters;
  for (std::size_t task = 0, last = 0; task < tasks.size(); ++task) {
    if (task == 0 || task > last) clusters.push_back({{task, task}});
    last = std::max({last, task, reach[task]});
    clusters.back().append({{task, task + 1},
                            tasks[task].chunk().size,
                            tasks[task].output_bytes / decode_speed_over_link,
                            tasks[task].is_table()});
  }
  return clusters;
}

}  // namespace

Pieces cut_pieces(std::span<const ChunkTask> tasks, u64 memory_limit) {
  const u64 cap =
      memory_limit == 0 ? largest_piece : std::min(largest_piece, memory_limit / (4 * ring_slots));
  u64 total = 0;
  for (const ChunkTask& task : tasks) total += task.chunk().size;

  // Only the last decode is not hidden behind a copy, so pieces shrink towards the end.
  std::vector<Piece> pieces;
  u64 slot = 0;
  u64 left = total;
  const std::vector<Piece> clusters = clusters_of(tasks);
  for (std::size_t next = 0; next < clusters.size();) {
    const u64 target = std::min(cap, std::max(left / 2, smallest_piece));
    Piece piece = clusters[next++];
    while (next < clusters.size() && piece.copy_time + clusters[next].copy_time <= target)
      piece.append(clusters[next++]);
    left -= piece.copy_time;
    slot = std::max(slot, piece.copy_time);
    pieces.push_back(piece);
  }
  std::ranges::stable_sort(pieces, goes_before);

  Pieces result{
      {}, std::vector<u64>(tasks.size()), std::min(total, ring_slots * slot), total > ring_slots * slot};
  u64 offset = 0;
  for (const Piece& piece : pieces) {
    if (result.wraps) offset = result.ranges.size() % ring_slots * slot;
    for (std::size_t task = piece.tasks.first; task < piece.tasks.end; ++task) {
      result.task_offsets[task] = std::exchange(offset, offset + tasks[task].chunk().size);
    }
    result.ranges.push_back(piece.tasks);
  }
  return result;
}

}  // namespace zipflow::detail
