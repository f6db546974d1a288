#include "runtime/gpu_executor.hpp"

#include "base/error.hpp"
#include "base/thread_pool.hpp"
#include "runtime/pieces.hpp"

namespace zipflow::detail {
namespace {

// Copies run this many pieces ahead of decoding, and reads this many ahead of copies.
constexpr std::size_t copy_lead = ring_slots - 1;
constexpr std::size_t read_lead = ring_slots - 2;

Pieces pieces_for(const Source& source, const Work& work, const Card& card, u64 memory_limit) {
  if (source.is_on(card)) return {{{0, work.tasks.size()}}};
  return cut_pieces(work.tasks, memory_limit);
}

u64 workspace_bytes(const Launches& launches) {
  return padded(launches.table_bytes()) + padded(launches.scratch_bytes());
}

// Moves pieces into the ring, in order.
class Feeder {
 public:
  Feeder(const Source& source, const Work& work, const Pieces& pieces, Card& card, u8* ring, unsigned threads)
      : source_(source),
        work_(work),
        pieces_(pieces),
        gpu_(card.gpu()),
        ring_(ring),
        staging_(source.place() == Source::Place::pinned ? nullptr : card.borrow_pinned(pieces.ring_bytes)),
        stream_(card.borrow_stream()),
        pool_(threads) {}

  Stream stream() const { return stream_.get(); }
  Event copied(std::size_t piece) const { return copied_[piece].get(); }

  void send_next() {
    const std::size_t piece = copied_.size();
    if (staging_) {
      while (reads_.size() <= std::min(piece + read_lead, pieces_.ranges.size() - 1)) start_next_read();
      pool_.wait(*reads_[piece]);
    }
    // Chunks that are neighbours at the source go in one copy.
    const TaskRange tasks = pieces_.ranges[piece];
    for (std::size_t first = tasks.first, end = first; first < tasks.end; first = end) {
      u64 bytes = 0;
      while (end < tasks.end && host_address(end) == host_address(first) + bytes)
        bytes += work_.tasks[end++].chunk().size;
      if (bytes > 0) gpu_.copy(ring_ + pieces_.task_offsets[first], host_address(first), bytes, stream());
    }
    copied_.push_back(record_event(gpu_, stream()));
  }

 private:
  const u8* host_address(std::size_t task) const {
    return staging_ ? staging_.get() + pieces_.task_offsets[task]
                    : source_.address(work_.tasks[task].chunk());
  }

  void start_next_read() {
    const std::size_t piece = reads_.size();
    if (pieces_.wraps && piece >= ring_slots) gpu_.finish_event(copied(piece - ring_slots));
    const TaskRange tasks = pieces_.ranges[piece];
    reads_.push_back(pool_.start(tasks.end - tasks.first, [this, tasks](std::size_t i) {
      const ChunkTask& task = work_.tasks[tasks.first + i];
      at_place(task.place,
               [&] { source_.read(task.chunk(), staging_.get() + pieces_.task_offsets[tasks.first + i]); });
    }));
  }

  const Source& source_;
  const Work& work_;
  const Pieces& pieces_;
  Gpu& gpu_;
  u8* ring_;
  Memory staging_;  // pinned, and laid out like the ring
  OwnedStream stream_;
  std::vector<OwnedEvent> copied_;
  std::vector<std::shared_ptr<ThreadPool::Job>> reads_;
  ThreadPool pool_;
};

class GpuLoad {
 public:
  GpuLoad(const Source& source, const Work& work, Card& card, const OutputMemory& memory,
          const LoadOptions& options)
      : source_(source),
        work_(work),
        card_(card),
        memory_(memory),
        options_(options),
        pieces_(pieces_for(source, work, card, options.memory_limit)),
        guard_(card.gpu(), options.stream) {}

  void run() {
    queue_clears(work_, gpu_, options_.stream);
    source_.is_on(card_) ? decode_in_place() : copy_and_decode();
    lanes_->lead(options_.stream);
    guard_.finish();
    launches_->check();
  }

 private:
  void decode_in_place() {
    prepare(options_.stream);
    launches_->launch(0, *lanes_);
  }

  void copy_and_decode() {
    const std::size_t count = pieces_.ranges.size();
    ring_ = memory_.on_device(padded(pieces_.ring_bytes));
    Feeder& feeder = feeder_.emplace(source_, work_, pieces_, card_, ring_.get(), options_.threads);
    follow(feeder.stream(), options_.stream);
    // The link starts first, and is busy while plans are lowered and kernels found.
    for (std::size_t piece = 0; piece < std::min(copy_lead, count); ++piece) feeder.send_next();
    prepare(feeder.stream());

    for (std::size_t piece = 0; piece < count; ++piece) {
      if (piece + copy_lead < count) {
        if (pieces_.wraps && piece > 0) lanes_->lead(feeder.stream());
        feeder.send_next();
      }
      lanes_->wait(feeder.copied(piece));
      launches_->launch(piece, *lanes_);
    }
  }

  void prepare(Stream upload_stream) {
    Launches& launches = launches_.emplace(work_, pieces_.ranges, Tuning());
    workspace_ = memory_.on_device(workspace_bytes(launches));
    follow(upload_stream, options_.stream);
    std::vector<const u8*> inputs;
    for (std::size_t task = 0; task < work_.tasks.size(); ++task) {
      inputs.push_back(ring_ ? ring_.get() + pieces_.task_offsets[task]
                             : source_.address(work_.tasks[task].chunk()));
    }
    launches.prepare(card_, inputs, workspace_.get(), workspace_.get() + padded(launches.table_bytes()),
                     options_.threads, upload_stream);
    lanes_.emplace(card_, options_.stream, launches.lanes()).follow(upload_stream);
  }

  // What is queued on `stream` from now on runs after what `leader` holds so far, its allocations included.
  void follow(Stream stream, Stream leader) {
    if (stream != leader) gpu_.wait(stream, record_event(gpu_, leader).get());
  }

  const Source& source_;
  const Work& work_;
  Card& card_;
  Gpu& gpu_ = card_.gpu();
  const OutputMemory& memory_;
  const LoadOptions& options_;
  const Pieces pieces_;
  // All streams are drained before the memory above them goes.
  Memory ring_;
  Memory workspace_;
  std::optional<Launches> launches_;
  std::optional<Feeder> feeder_;
  std::optional<Lanes> lanes_;
  StreamGuard guard_;
};

}  // namespace

void queue_clears(const Work& work, Gpu& gpu, Stream stream) {
  for (const std::span<u8> block : work.to_clear) {
    if (!block.empty()) gpu.clear(block.data(), block.size(), stream);
  }
}

void run_on_gpu(const Source& source, const Work& work, Card& card, const OutputMemory& memory,
                const LoadOptions& options) {
  GpuLoad(source, work, card, memory, options).run();
}

u64 gpu_working_bytes(const Source& source, const Work& work, const Card& card, u64 memory_limit) {
  const Pieces pieces = pieces_for(source, work, card, memory_limit);
  return (source.is_on(card) ? 0 : padded(pieces.ring_bytes)) +
         workspace_bytes(Launches(work, pieces.ranges, {}));
}

}  // namespace zipflow::detail
