#include "runtime/pieces.hpp"

namespace zipflow::detail {
namespace {

constexpr u64 ring_slots = pieces_apart + 1;
constexpr u64 least_pieces = 12;

// About how much faster kernels write than the link reads. They reach half of the card's write speed.
double decode_speed_over_link(const GpuSpeeds& speeds) {
  return write_speed / 2 * picoseconds_a_second * speeds.decode_factor / speeds.link_bytes_per_second;
}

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
std::vector<Piece> clusters_of(std::span<const Fetch> fetches, const GpuSpeeds& speeds) {
  std::vector<Piece> clusters;
  for (std::size_t task = 0; task < fetches.size(); ++task) {
    const Fetch& fetch = fetches[task];
    if (task == 0 || !fetches[task - 1].joins_next) clusters.push_back({{task, task}});
    clusters.back().append({{task, task + 1},
                            fetch.chunk().size,
                            static_cast<u64>(fetch.output_bytes / decode_speed_over_link(speeds)),
                            fetch.is_table()});
  }
  return clusters;
}

// Pieces follow each other, and one that would pass the end starts again. That wastes less than the largest.
Pieces place_in_ring(std::span<const Piece> pieces, std::span<const Fetch> fetches, u64 ring_bytes) {
  Pieces placed{.task_offsets = std::vector<u64>(fetches.size()), .ring_bytes = ring_bytes};
  // Counted as if the ring were unrolled.
  std::vector<u64> starts;
  u64 end = 0;
  for (const Piece& piece : pieces) {
    const bool fits = piece.copy_time == 0 || end % ring_bytes + piece.copy_time <= ring_bytes;
    end = starts.emplace_back(fits ? end : align_up(end, ring_bytes));
    for (std::size_t task = piece.tasks.first; task < piece.tasks.end; ++task) {
      placed.task_offsets[task] =
          piece.copy_time == 0 ? 0 : starts.back() % ring_bytes + (end - starts.back());
      end += fetches[task].chunk().size;
    }
    placed.ranges.push_back(piece.tasks);
    placed.replaces.emplace_back();
    placed.wraps = end > ring_bytes;
    if (placed.wraps)
      placed.replaces.back() = std::ranges::lower_bound(starts, end - ring_bytes) - starts.begin() - 1;
  }
  return placed;
}

}  // namespace

void send_ties_early(std::span<Fetch> fetches, PieceSizes sizes) {
  std::size_t first = fetches.size();
  u64 untied = 0;
  u64 all = 0;
  for (; first > 0 && !fetches[first - 1].is_table(); --first) {
    const Fetch& fetch = fetches[first - 1];
    if (!fetch.joins_next && (untied >= sizes.largest * 2 / 3 || all >= ring_slots * sizes.largest)) break;
    all += fetch.chunk().size;
    untied += fetch.is_tied ? 0 : fetch.chunk().size;
  }
  if (untied >= sizes.smallest)
    std::stable_partition(&fetches[first], fetches.data() + fetches.size(), std::mem_fn(&Fetch::is_tied));
}

Pieces cut_pieces(std::span<const Fetch> fetches, u64 memory_limit, PieceSizes sizes,
                  const GpuSpeeds& speeds) {
  u64 total = 0;
  u64 columns = 0;
  for (const Fetch& fetch : fetches) {
    total += fetch.chunk().size;
    columns += fetch.place.is_in_row_group() && fetch.selected_group == 0 ? 1 : 0;
  }
  // Decoding should start early in a short load too, but each piece must be worth a launch or two a column.
  u64 cap =
      std::clamp(std::max(total / least_pieces, columns * sizes.smallest / 3), sizes.smallest, sizes.largest);
  if (memory_limit != 0) cap = std::min(cap, memory_limit / (4 * ring_slots));

  // Only the last decode is not hidden behind a copy, so pieces shrink towards the end.
  std::vector<Piece> pieces;
  u64 slot = 0;
  u64 left = total;
  const std::vector<Piece> clusters = clusters_of(fetches, speeds);
  for (std::size_t next = 0; next < clusters.size();) {
    const u64 target = std::min(cap, left < 2 * sizes.smallest ? left : left / 2);
    Piece piece = clusters[next++];
    while (next < clusters.size() && piece.copy_time + clusters[next].copy_time <= target)
      piece.append(clusters[next++]);
    left -= piece.copy_time;
    slot = std::max(slot, piece.copy_time);
    pieces.push_back(piece);
  }
  std::ranges::stable_sort(pieces, goes_before);

  return place_in_ring(pieces, fetches, std::min(total, ring_slots * slot));
}

}  // namespace zipflow::detail
