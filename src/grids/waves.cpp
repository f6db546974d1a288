#include "grids/waves.hpp"

#include "base/stop.hpp"
#include "base/thread_pool.hpp"
#include "batches/chunks.hpp"
#include "grids/host_decoder.hpp"
#include "grids/place.hpp"
#include "runtime/loader.hpp"
#include "runtime/tracks.hpp"

namespace zipflow::detail::grids {
namespace {

// The driver has eight queues, and streams that share one wait for each other.
constexpr u64 most_lanes = 6;
constexpr u64 least_wave_pieces = 4;
constexpr u64 most_wave_chunks = 65536;
// One is filled while the other is copied.
constexpr u64 pieces_a_thread = 2;

// Its lane's memory holds its placements, then its chunks' rooms, then the bytes that are sent, end to end.
struct Wave {
  std::span<const Chunk> chunks;
  u64 room_bytes = 0;
  u64 sent_bytes = 0;

  u64 placement_bytes() const { return chunks.size() * sizeof(Placement); }
  u64 bytes() const { return placement_bytes() + room_bytes + sent_bytes; }
};

// Chunks that are neighbours in their source are read as one.
struct Extent {
  u32 source;
  u64 offset;
  u64 start;  // among the bytes that are sent
  u64 end;
};

std::vector<Extent> extents_of(std::span<const Chunk> chunks) {
  std::vector<Extent> extents;
  u64 start = 0;
  const Chunk* last = nullptr;
  for (const Chunk& chunk : chunks) {
    if (last == nullptr || chunk.source != last->source || chunk.offset != last->offset + last->size)
      extents.push_back({chunk.source, chunk.offset, start});
    extents.back().end = start += chunk.size;
    last = &chunk;
  }
  return extents;
}

void read_extents(const Sources& sources, std::span<const Extent> extents, u64 start, std::span<u8> out) {
  for (auto extent = std::ranges::upper_bound(extents, start, {}, &Extent::end); !out.empty(); ++extent) {
    const u64 size = std::min(out.size(), extent->end - start);
    sources.read(extent->source, extent->offset + (start - extent->start), out.first(size));
    out = out.subspan(size);
    start += size;
  }
}

// One step of a wave.
struct StepBatch {
  std::vector<const Chunk*> chunks;
  std::vector<ByteChunk> buffers;
  std::shared_ptr<PendingChunks> pending;
};

struct Lane {
  Memory memory;
  Memory placements;  // pinned
  std::shared_ptr<ThreadPool::Job> sending;
  std::vector<StepBatch> batches;
  OwnedStream stream;  // last, so that it drains before the memory goes

  u8* sent(const Wave& wave) const { return memory.get() + wave.placement_bytes() + wave.room_bytes; }
};

struct PinnedPiece {
  Memory memory;
  OwnedEvent copied;
};

class Waves {
 public:
  Waves(const Plan& plan, const std::shared_ptr<Card>& card, bool host_decodes)
      : plan_(plan),
        card_(card),
        host_(host_decodes ? std::make_unique<HostDecoder>(plan) : nullptr),
        threads_(host_ ? host_->threads() : thread_count(plan.options.threads)) {}

  void run(u64 spare_bytes) {
    cut(spare_bytes);
    compile();
    // Threads have the next wave to go on with. A wave of the host's may have too few chunks for them all.
    const u64 ahead = host_ ? lanes_.size() : std::min<u64>(2, lanes_.size());
    for (u64 k = 0, started = 0; k < waves_.size(); ++k) {
      for (; started < std::min(k + ahead, waves_.size()); ++started)
        start(waves_[started], lane_of(started));
      launch(waves_[k], lane_of(k));
    }
    for (u64 k = waves_.size() - lanes_.size(); k < waves_.size(); ++k) finish(lane_of(k));
  }

 private:
  Gpu& gpu() const { return card_->gpu(); }
  Lane& lane_of(u64 wave) { return lanes_[wave % lanes_.size()]; }
  u64 sent_size(const Chunk& chunk) const { return host_ ? plan_.layout.chunk_bytes() : chunk.size; }
  u64 room_size(const Chunk& chunk) const { return host_ ? 0 : chunk.room; }
  u64 need_of(const Chunk& chunk) const { return sizeof(Placement) + room_size(chunk) + sent_size(chunk); }

  // With memory enough, no wave waits for a lane.
  void cut(u64 spare_bytes) {
    u64 total = 0;
    u64 largest = 0;
    for (const Chunk& chunk : plan_.chunks) {
      total += need_of(chunk);
      largest = std::max(largest, need_of(chunk));
    }
    const u64 budget = plan_.budget(largest, spare_bytes);
    const u64 lanes = std::min(most_lanes, budget / largest);
    const u64 wanted = std::max(total / lanes + largest, least_wave_pieces * card_->piece_sizes.smallest);
    const u64 limit = std::min(wanted, budget / lanes);
    for (const Chunk& chunk : plan_.chunks) {
      if (waves_.empty() || waves_.back().chunks.size() == most_wave_chunks ||
          waves_.back().bytes() + need_of(chunk) > limit)
        waves_.emplace_back().chunks = std::span(&chunk, 0);
      Wave& wave = waves_.back();
      wave.chunks = {wave.chunks.data(), wave.chunks.size() + 1};
      wave.room_bytes += room_size(chunk);
      wave.sent_bytes += sent_size(chunk);
      lane_bytes_ = std::max(lane_bytes_, wave.bytes());
    }
    lanes_.resize(std::min(lanes, waves_.size()));
    piece_bytes_ = std::min(card_->piece_sizes.smallest, lane_bytes_);
  }

  // All at once, since a first read would otherwise wait for each in turn.
  void compile() {
    std::vector<std::string> sources{place_source()};
    if (!host_) {
      for (const Step& step : plan_.filters.steps()) sources.push_back(step.on_gpu.source());
    }
    card_->kernels().get(std::vector<std::string_view>(sources.begin(), sources.end()),
                         plan_.options.threads);
  }

  void open(Lane& lane) {
    const ReadOptions& options = plan_.options;
    lane.memory = output_memory(card_, {.stream = options.stream, .allocator = options.allocator})
                      .on_device(lane_bytes_);
    lane.stream = card_->borrow_stream();
    follow(gpu(), lane.stream.get(), options.stream);
  }

  void start(const Wave& wave, Lane& lane) {
    lane.stream ? finish(lane) : open(lane);
    lane.sending = host_ ? send_decoded(wave, lane.sent(wave), lane.stream.get())
                         : send_stored(wave, lane.sent(wave), lane.stream.get());
  }

  std::shared_ptr<ThreadPool::Job> send_stored(const Wave& wave, u8* target, Stream stream) {
    const auto send_piece = [=, this, extents = extents_of(wave.chunks)](std::size_t piece) {
      const u64 start = piece * piece_bytes_;
      send(target + start, std::min(piece_bytes_, wave.sent_bytes - start), stream,
           [&](std::span<u8> pinned) {
             const HostSpan span(Activity::read, pinned.size(), recorder_);
             read_extents(plan_.sources, extents, start, pinned);
           });
    };
    return pool_.start(divide_up(wave.sent_bytes, piece_bytes_), send_piece);
  }

  std::shared_ptr<ThreadPool::Job> send_decoded(const Wave& wave, u8* target, Stream stream) {
    return pool_.start(wave.chunks.size(), [=, this](std::size_t k) {
      const u64 size = plan_.layout.chunk_bytes();
      host_->decode(wave.chunks[k], [&](const u8* decoded) {
        for (u64 start = 0; start < size; start += piece_bytes_) {
          send(target + k * size + start, std::min(piece_bytes_, size - start), stream,
               [&](std::span<u8> pinned) { std::memcpy(pinned.data(), decoded + start, pinned.size()); });
        }
      });
    });
  }

  // On any thread.
  template <class Fill>
  void send(u8* target, u64 size, Stream stream, const Fill& fill) {
    throw_if_stopped(plan_.options.stop);
    const auto piece = pieces_.borrow();
    if (!piece->memory) piece->memory = card_->borrow_pinned(piece_bytes_);
    if (piece->copied) gpu().finish_event(piece->copied.get());
    fill(std::span(piece->memory.get(), size));
    const StreamSpan span(*card_, stream, host_ ? Activity::copy_raw : Activity::copy_encoded, size,
                          recorder_);
    gpu().copy(target, piece->memory.get(), size, stream);
    piece->copied = record_event(gpu(), stream);
  }

  // Lists the work of each step, and where its result goes.
  void lay_out(const Wave& wave, Lane& lane) {
    lane.placements = card_->borrow_pinned(wave.placement_bytes());
    lane.batches.resize(host_ ? 0 : plan_.filters.steps().size());
    auto* placement = reinterpret_cast<Placement*>(lane.placements.get());
    u8* room = lane.memory.get() + wave.placement_bytes();
    const u8* sent = lane.sent(wave);
    for (const Chunk& chunk : wave.chunks) {
      const auto add = [&](std::size_t step, auto input, auto output) {
        lane.batches[step].chunks.push_back(&chunk);
        lane.batches[step].buffers.push_back({std::as_bytes(input), std::as_writable_bytes(output)});
      };
      const u8* const decoded = host_ ? sent : plan_.filters.walk(chunk, sent, room, add);
      *placement++ = plan_.layout.placement(chunk.index, decoded, plan_.filters.leaves_shuffled(chunk));
      room += room_size(chunk);
      sent += sent_size(chunk);
    }
  }

  void launch(const Wave& wave, Lane& lane) {
    Stream stream = lane.stream.get();
    lay_out(wave, lane);
    gpu().copy(lane.memory.get(), lane.placements.get(), wave.placement_bytes(), stream);
    pool_.wait(*lane.sending);
    const StreamSpan span(*card_, stream, Activity::gpu_decode,
                          wave.chunks.size() * plan_.layout.chunk_bytes());
    for (std::size_t step = 0; step < lane.batches.size(); ++step) {
      StepBatch& batch = lane.batches[step];
      batch.pending = code_on_gpu(plan_.filters.steps()[step].on_gpu, SizedChunks(batch.buffers), card_,
                                  {.stream = stream});
    }
    queue_placing(*card_, {reinterpret_cast<const Placement*>(lane.memory.get()), wave.chunks.size()},
                  plan_.layout, stream);
  }

  // A step that failed has left junk for the later ones, so the first error is the one to tell.
  void finish(Lane& lane) {
    in_span(Activity::wait, [&] { gpu().finish_stream(lane.stream.get()); });
    for (const StepBatch& batch : lane.batches) {
      const std::span<const ChunkResult> results = batch.pending->wait();
      for (std::size_t k = 0; k < results.size(); ++k)
        plan_.at_chunk(*batch.chunks[k], [&] { require_whole(results[k], batch.buffers[k].output.size()); });
    }
    lane.batches.clear();
  }

  const Plan& plan_;
  const std::shared_ptr<Card> card_;
  Recorder* const recorder_ = Recorder::current();
  const std::unique_ptr<HostDecoder> host_;  // null if the card decodes
  const unsigned threads_;
  std::vector<Wave> waves_;
  u64 lane_bytes_ = 0;
  u64 piece_bytes_ = 0;
  // The threads stop before the lanes drain, and those before the pieces go.
  Shelf<PinnedPiece> pieces_{pieces_a_thread * threads_};
  std::vector<Lane> lanes_;
  ThreadPool pool_{threads_};
};

}  // namespace

void read_in_waves(const Plan& plan, const std::shared_ptr<Card>& card, bool host_decodes, u64 spare_bytes) {
  Waves(plan, card, host_decodes).run(spare_bytes);
}

}  // namespace zipflow::detail::grids
