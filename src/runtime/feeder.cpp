#include "runtime/feeder.hpp"

#include "base/error.hpp"

namespace zipflow::detail {

Feeder::Feeder(const Source& source, std::span<const Fetch> fetches, const Pieces& pieces, Card& card,
               u8* ring, unsigned threads)
    : source_(source),
      fetches_(fetches),
      pieces_(pieces),
      gpu_(card.gpu()),
      ring_(ring),
      staging_(source.place() == Source::Place::pinned ? nullptr : card.borrow_pinned(pieces.ring_bytes)),
      stream_(card.borrow_stream()),
      pool_(threads) {}

void Feeder::send_next() {
  const std::size_t piece = sent();
  if (staging_) {
    while (reads_.size() < std::min(piece + pieces_apart, pieces_.ranges.size())) start_next_read();
    pool_.wait(*reads_[piece]);
  }
  // Chunks that are neighbours at the source go in one copy.
  const TaskRange tasks = pieces_.ranges[piece];
  for (std::size_t first = tasks.first, end = first; first < tasks.end; first = end) {
    u64 bytes = 0;
    while (end < tasks.end && host_address(end) == host_address(first) + bytes)
      bytes += fetches_[end++].chunk().size;
    sent_bytes_ += bytes;
    if (bytes > 0) gpu_.copy(ring_ + pieces_.task_offsets[first], host_address(first), bytes, stream());
  }
  copied_.push_back(record_event(gpu_, stream()));
}

const u8* Feeder::host_address(std::size_t task) const {
  return staging_ ? staging_.get() + pieces_.task_offsets[task] : source_.address(fetches_[task].chunk());
}

void Feeder::start_next_read() {
  const std::size_t piece = reads_.size();
  if (const std::optional<std::size_t> replaced = pieces_.replaces[piece])
    gpu_.finish_event(copied(*replaced));
  const TaskRange tasks = pieces_.ranges[piece];
  reads_.push_back(pool_.start(tasks.end - tasks.first, [this, tasks](std::size_t i) {
    const Fetch& fetch = fetches_[tasks.first + i];
    at_place(fetch.place,
             [&] { source_.read(fetch.chunk(), staging_.get() + pieces_.task_offsets[tasks.first + i]); });
  }));
}

}  // namespace zipflow::detail
