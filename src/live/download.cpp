// To the host: a kernel encodes straight into a piece, and the CPU decodes it. Each tile has room there for
// all its bytes and writes only those that it needs, so no size has to come back first.
#include "live/direction.hpp"
#include "live/kernel.hpp"

namespace zipflow::detail::live {
namespace {

class Download final : public Direction {
 public:
  explicit Download(Card& card) : card_(card), kernel_(card, encode_source) {}

  bool leaves_host() const override { return false; }

  // One launch gathers them, as plain tiles.
  Samples read(std::span<const Stretch> samples) override {
    u64 bytes = 0;
    for (const Stretch& sample : samples) bytes += sample.bytes;
    const auto piece = std::make_shared<Piece>(card_, std::bit_ceil(2 * bytes + wire::tile_bytes));
    Samples found{.owner = piece};
    found.addresses.reserve(samples.size());
    for (Stretch sample : samples) {
      found.addresses.push_back(piece->in_use().data() + piece->in_use().size());
      sample.plan = {1, wire::Method::plain};
      add_tiles(*piece, sample, piece->payloads());
    }
    if (bytes == 0) return found;
    const OwnedStream stream = card_.borrow_stream();
    queue(std::array{piece.get()}, 0, stream.get());
    card_.gpu().finish_stream(stream.get());
    return found;
  }

  void add(Piece& piece, const Stretch& part) override {
    add_tiles(piece, part, part.to());
    piece.link_bytes += static_cast<u64>(part.share * static_cast<float>(part.bytes));
  }

  void queue(std::span<Piece* const> pieces, u32, Stream stream) override {
    kernel_.launch(pieces, stream, Activity::encode_over_link);
  }

  u64 conclude(const Piece& piece) override {
    const HostSpan span(Activity::decode, 0, recorder_);
    u64 crossed = piece.tiles().size_bytes();
    auto tile = piece.tiles().rbegin();
    for (u8* place : piece.host_places) {
      decode_tile(piece.payloads() + tile->payload, *tile, place);
      crossed += tile++->payload_rows() * wire::row_bytes;
    }
    publish_stores();
    return crossed;
  }

 private:
  static void add_tiles(Piece& piece, const Stretch& part, u8* on_host) {
    piece.add_tiles(part, const_cast<u8*>(part.from()), on_host, [&](wire::Tile& tile, u64 offset, u8*) {
      piece.host_places.push_back(on_host + offset);
      return tile.rows();
    });
  }

  Card& card_;
  Recorder* const recorder_ = Recorder::current();
  Kernel kernel_;
};

}  // namespace

std::unique_ptr<Direction> make_download(const std::shared_ptr<Card>& card) {
  return std::make_unique<Download>(*card);
}

}  // namespace zipflow::detail::live
