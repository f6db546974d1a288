#include "loops/batch.hpp"

#include <array>

#include "base/error.hpp"
#include "base/thread_pool.hpp"
#include "batches/chunks.hpp"

namespace zipflow::detail::loops {
namespace {

// The program has yet to allocate what it copies to, and may need more.
constexpr u64 share_of_free_memory = 3;
constexpr u64 ring_pieces = 4;
constexpr u64 tasks_a_piece = 8;
// Each has a stream, since one warp's chunk can take as long as a whole copy. The driver has eight queues.
constexpr u64 most_waves = 5;
constexpr u64 room_growth = 8;
constexpr int most_growths = 4;

// Chunks that one launch decodes, each into a room of its `size`.
class Launch {
 public:
  Launch(const std::shared_ptr<Card>& card, Codec codec, std::vector<Chunk*> chunks, Event sent)
      : chunks_(std::move(chunks)), stream_(card->borrow_stream()) {
    std::vector<ByteChunk> buffers;
    buffers.reserve(chunks_.size());
    for (const Chunk* chunk : chunks_) {
      buffers.push_back({std::as_bytes(std::span(chunk->sent, chunk->input.size())),
                         std::as_writable_bytes(std::span(chunk->decoded, chunk->size))});
    }
    if (sent != nullptr) card->gpu().wait(stream_.get(), sent);
    pending_ = code_on_gpu(strict_decoder(codec), SizedChunks(buffers), card, {.stream = stream_.get()});
  }

  void finish(std::vector<Chunk*>& too_large) {
    const std::span<const ChunkResult> results = pending_->wait();
    for (std::size_t k = 0; k < results.size(); ++k) {
      if (results[k].error == ErrorCode::too_small) too_large.push_back(chunks_[k]);
      if (results[k].error) {
        chunks_[k]->decoded = nullptr;
      } else {
        chunks_[k]->size = results[k].size;
      }
    }
  }

 private:
  std::vector<Chunk*> chunks_;
  OwnedStream stream_;
  std::shared_ptr<PendingChunks> pending_;
};

struct RingPiece {
  Memory pinned;
  std::shared_ptr<ThreadPool::Job> filling;
  OwnedEvent copied;
};

}  // namespace

Batch::Batch(std::shared_ptr<Card> card, Codec codec, std::vector<Chunk> chunks, u64 lead_bytes)
    : card_(std::move(card)),
      codec_(codec),
      chunks_(std::move(chunks)),
      context_(primary_context_id(card_->gpu().info().index)),
      spare_bytes_(card_->gpu().memory_traits().free_bytes / share_of_free_memory) {
  u64 block_bytes = lead_bytes + chunks_.front().likely_size;
  for (const Chunk& chunk : chunks_) {
    block_bytes += chunk.likely_size;
    sent_bytes_ += chunk.input.size();
  }
  u8* const block = allocate(block_bytes + sent_bytes_);
  block_ = Range::of(block, block_bytes);
  sent_ = block + block_bytes;
  u8* room = block + lead_bytes;
  const u8* sent = sent_;
  for (Chunk& chunk : chunks_) {
    chunk.size = chunk.likely_size;
    chunk.decoded = std::exchange(room, room + chunk.size);
    chunk.sent = std::exchange(sent, sent + chunk.input.size());
  }
  send_and_decode();
}

// The addresses of lost memory may be another's by now.
Batch::~Batch() {
  const OutsideCapture outside;
  if (is_lost()) std::ignore = memory_.release();
  memory_.reset();
}

bool Batch::is_lost() const { return primary_context_id(card_->gpu().info().index) != context_; }

u8* Batch::allocate(u64 bytes) {
  if (bytes > spare_bytes_) fail(ErrorCode::out_of_memory, "the GPU cannot spare {} bytes", bytes);
  spare_bytes_ -= bytes;
  Stream stream = card_->freeing_stream();
  memory_->push_back(card_->allocate(bytes, stream));
  card_->gpu().finish_stream(stream);
  return memory_->back().get();
}

// Only this thread calls the driver, since it alone is outside any capture.
void Batch::send_and_decode() {
  Gpu& gpu = card_->gpu();
  const u64 piece_bytes = std::min(2 * card_->piece_sizes.smallest, sent_bytes_);
  const u64 pieces = divide_up(sent_bytes_, piece_bytes);
  const auto size_of = [&](u64 piece) { return std::min(piece_bytes, sent_bytes_ - piece * piece_bytes); };
  // The threads stop before the streams drain, and those before the pieces go.
  std::array<RingPiece, ring_pieces> ring;
  const OwnedStream stream = card_->borrow_stream();
  std::vector<Launch> waves;
  ThreadPool pool(threads_for(sent_bytes_ / tasks_a_piece, ring_pieces * tasks_a_piece / 2, 0));

  const auto fill = [&](u64 piece) {
    RingPiece& slot = ring[piece % ring_pieces];
    if (!slot.pinned) slot.pinned = card_->borrow_pinned(piece_bytes);
    if (slot.copied) gpu.finish_event(slot.copied.get());
    const std::span pinned(slot.pinned.get(), size_of(piece));
    slot.filling = pool.start(tasks_a_piece, [=, this](std::size_t task) {
      const u64 begin = pinned.size() * task / tasks_a_piece;
      const u64 end = pinned.size() * (task + 1) / tasks_a_piece;
      read_inputs(piece * piece_bytes + begin, pinned.subspan(begin, end - begin));
    });
  };
  auto next = chunks_.begin();
  for (u64 piece = 0, filled = 0; piece < pieces; ++piece) {
    for (; filled < std::min(piece + ring_pieces - 1, pieces); ++filled) fill(filled);
    RingPiece& slot = ring[piece % ring_pieces];
    u8* const target = sent_ + piece * piece_bytes;
    pool.wait(*slot.filling);
    gpu.copy(target, slot.pinned.get(), size_of(piece), stream.get());
    slot.copied = record_event(gpu, stream.get());

    if ((piece + 1) * most_waves / pieces == piece * most_waves / pieces) continue;
    std::vector<Chunk*> arrived;
    for (; next != chunks_.end() && next->sent + next->input.size() <= target + size_of(piece); ++next)
      arrived.push_back(&*next);
    waves.emplace_back(card_, codec_, std::move(arrived), slot.copied.get());
  }
  std::vector<Chunk*> too_large;
  for (Launch& wave : waves) wave.finish(too_large);
  decode_larger(std::move(too_large));
}

void Batch::read_inputs(u64 start, std::span<u8> piece) const {
  const u8* place = sent_ + start;
  for (auto chunk = std::ranges::upper_bound(chunks_, place, {}, &Chunk::sent) - 1; !piece.empty(); ++chunk) {
    const std::span part = chunk->input.subspan(place - chunk->sent);
    const u64 size = std::min(part.size(), piece.size());
    std::memcpy(piece.data(), part.data(), size);
    piece = piece.subspan(size);
    place += size;
  }
}

// LZ4 and zlib state no size, so a guess can be short.
void Batch::decode_larger(std::vector<Chunk*> chunks) {
  for (int growth = 0; growth < most_growths && !chunks.empty(); ++growth) {
    u64 bytes = 0;
    for (Chunk* chunk : chunks)
      bytes += chunk->size = room_growth * std::max(chunk->size, chunk->input.size());
    if (bytes > spare_bytes_) return;
    u8* room = allocate(bytes);
    for (Chunk* chunk : chunks) chunk->decoded = std::exchange(room, room + chunk->size);
    Launch(card_, codec_, std::exchange(chunks, {}), nullptr).finish(chunks);
  }
}

}  // namespace zipflow::detail::loops
