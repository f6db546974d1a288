#include "runtime/gpu_executor.hpp"

#include "base/stop.hpp"

namespace zipflow::detail {
namespace {

// At most this many copies cover the laying out of the work, and the lowering of twice as many pieces.
// Decoding waits for them, since its arguments follow them over the link.
constexpr std::size_t head_start = 2;
// What the link moves while the host prepares one task.
constexpr u64 bytes_a_task = 48 * kibibyte;

Pieces pieces_for(const Source& source, std::span<const Fetch> fetches, const Card& card, u64 memory_limit) {
  // With nothing to copy, pieces only let kernels start before all is lowered.
  const u64 resident_piece = 2 * card.piece_sizes.largest;
  return source.is_on(card) ? cut_pieces(fetches, 0, {resident_piece, resident_piece})
                            : cut_pieces(fetches, memory_limit, card.piece_sizes);
}

// Launches from more than two streams slow a copy by about 8%, which only a short load can afford.
u32 tracks_for(const Pieces& pieces, bool copies) {
  return copies && pieces.ranges.size() > 2 * head_start ? 2 : most_tracks;
}

u64 workspace_bytes(const Launches& launches) {
  return padded(launches.table_bytes()) + padded(launches.scratch_bytes());
}

}  // namespace

GpuLoad::GpuLoad(const Source& source, std::span<const Fetch> fetches, Card& card, const OutputMemory& memory,
                 const LoadOptions& options)
    : source_(source),
      fetches_(fetches),
      card_(card),
      memory_(memory),
      options_(options),
      pieces_(pieces_for(source, fetches, card, options.memory_limit)) {
  if (source.is_on(card)) return;
  ring_ = memory.on_device(padded(pieces_.ring_bytes));
  in_span(Activity::allocate, [&] { feeder_.emplace(source, fetches, pieces_, card, ring_.get(), options); });
  Feeder& feeder = *feeder_;
  follow(card.gpu(), feeder.stream(), options.stream);
  while (feeder.sent() < std::min(head_start, pieces_.ranges.size()) &&
         feeder.sent_bytes() < bytes_a_task * fetches.size())
    feeder.send_next();
}

// Lowering is a few times faster than copying, so each stretch can be as long as all before it. Each has its
// own workspace; under a memory limit there is just one.
std::size_t GpuLoad::end_of_stretch(std::size_t first) const {
  const std::size_t end = feeder_ ? 2 * std::max(first, head_start) : 2 * first + 1;
  const std::size_t count = pieces_.ranges.size();
  return end + (feeder_ ? 2 * head_start : 0) >= count || options_.memory_limit != 0 ? count : end;
}

void GpuLoad::run(Work& work) {
  const HostSpan queueing(Activity::queue);
  const std::size_t count = pieces_.ranges.size();
  const std::vector<u8> task_tracks = assign_tracks(work, tracks_for(pieces_, feeder_.has_value()));
  // Memory is allocated in the order of the caller's stream, so later stretches need that stream idle.
  const Tracks tracks(card_, end_of_stretch(0) == count ? std::optional(options_.stream) : std::nullopt,
                      track_count(task_tracks));
  StreamGuard guard(card_.gpu(), options_.stream);
  queue_clears(work, card_.gpu(), options_.stream);
  for (std::size_t first = 0, end = 0; first < count; first = end) {
    const auto lower = [&] {
      const HostSpan span(Activity::lower);
      return Launches(work, task_tracks, std::span(pieces_.ranges).subspan(first, end - first), {});
    };
    end = end_of_stretch(first);
    std::optional<Launches> launches = lower();
    // Kernels compile in parallel, so if any is missing, all that are should be found at once.
    if (!card_.kernels().has_loaded(launches->sources()) && std::exchange(end, count) != count)
      launches.emplace(lower());
    send_and_decode(prepare(work, std::move(*launches), tracks), tracks, first, end);
  }
  tracks.lead(options_.stream);
  // Letting go of these takes a while, which is free now.
  work.tasks.clear();
  decoded_.clear();
  if (feeder_) feeder_->forget_sent();
  in_span(Activity::wait, [&] { guard.finish(); });
  for (const Stretch& stretch : stretches_)
    stretch.launches.check([&](u32 task) { return fetches_[task].place; });
}

const Launches& GpuLoad::prepare(const Work& work, Launches lowered, const Tracks& tracks) {
  auto& [workspace, launches] = stretches_.emplace_back(Stretch{nullptr, std::move(lowered)});
  workspace = memory_.on_device(workspace_bytes(launches));
  const Stream upload = feeder_ ? feeder_->stream() : options_.stream;
  follow(card_.gpu(), upload, options_.stream);
  const auto input = [&](u32 task) {
    return ring_ ? ring_.get() + pieces_.task_offsets[task] : source_.address(work.tasks[task].chunk());
  };
  launches.prepare(card_, input, workspace.get(), workspace.get() + padded(launches.table_bytes()),
                   options_.threads, upload);
  tracks.follow(upload);
  return launches;
}

void GpuLoad::send_and_decode(const Launches& launches, const Tracks& tracks, std::size_t first,
                              std::size_t end) {
  for (std::size_t piece = first; piece < end; ++piece) {
    throw_if_stopped(options_.stop);
    if (!feeder_) {
      launches.launch(piece - first, tracks);
      continue;
    }
    if (const std::optional<std::size_t> replaced = pieces_.replaces[piece]) {
      for (const OwnedEvent& event : decoded_[*replaced]) card_.gpu().wait(feeder_->stream(), event.get());
    }
    if (piece == feeder_->sent()) feeder_->send_next();
    tracks.wait(feeder_->copied(piece));
    launches.launch(piece - first, tracks);
    if (pieces_.wraps) decoded_.push_back(tracks.record());
  }
}

void queue_clears(const Work& work, Gpu& gpu, Stream stream) {
  for (const std::span<u8> block : work.to_clear) {
    if (!block.empty()) gpu.clear(block.data(), block.size(), stream);
  }
}

u64 gpu_working_bytes(const Source& source, std::span<const Fetch> fetches, const Work& work,
                      const Card& card, u64 memory_limit) {
  const Pieces pieces = pieces_for(source, fetches, card, memory_limit);
  return (source.is_on(card) ? 0 : padded(pieces.ring_bytes)) +
         workspace_bytes(
             Launches(work, assign_tracks(work, tracks_for(pieces, !source.is_on(card))), pieces.ranges, {}));
}

}  // namespace zipflow::detail
