// To the GPU: the CPU encodes straight into a piece, and a kernel decodes it.
#include "live/direction.hpp"
#include "live/kernel.hpp"
#include "runtime/loader.hpp"

namespace zipflow::detail::live {
namespace {

class Upload final : public Direction {
 public:
  Upload(const std::shared_ptr<Card>& card, const Settings& settings, const TransferOptions& options)
      : card_(*card), kernel_(*card, decode_source), piece_bytes_(settings.piece_bytes) {
    if (settings.reads_directly) return;
    landing_ = output_memory(card, {.stream = options.stream, .allocator = options.allocator})
                   .on_device(piece_lanes * piece_bytes_);
  }

  bool leaves_host() const override { return true; }

  Samples read(std::span<const Stretch> samples) override {
    const auto made = std::make_shared<std::deque<std::vector<u8>>>();
    Samples found{.owner = made};
    found.addresses.reserve(samples.size());
    for (const Stretch& sample : samples) {
      if (sample.run->make && sample.bytes != 0)
        sample.run->make(sample.offset, made->emplace_back(sample.bytes));
      found.addresses.push_back(!sample.run->make   ? sample.from()
                                : sample.bytes == 0 ? nullptr
                                                    : made->back().data());
    }
    return found;
  }

  void add(Piece& piece, const Stretch& part) override {
    const HostSpan span(part.plan.method == wire::Method::plain ? Activity::stage : Activity::encode,
                        part.bytes, recorder_);
    if (!part.run->make) return encode(piece, part, part.from());
    const Memory made = allocate_host(part.bytes);
    part.run->make(part.offset, {made.get(), part.bytes});
    encode(piece, part, made.get());
  }

  void queue(std::span<Piece* const> pieces, u32 lane, Stream stream) override {
    if (!landing_) return kernel_.launch(pieces, stream, Activity::decode_over_link);
    for (const Piece* piece : pieces) copy_and_decode(*piece, landing_.get() + lane * piece_bytes_, stream);
  }

  u64 conclude(const Piece& piece) override { return piece.in_use().size(); }

 private:
  // The payloads stay aligned, since the tiles before them are whole units.
  void copy_and_decode(const Piece& piece, u8* landing, Stream stream) {
    {
      const StreamSpan span(card_, stream, Activity::copy_encoded, piece.link_bytes, recorder_);
      card_.gpu().copy(landing, piece.in_use().data(), piece.in_use().size(), stream);
    }
    const wire::Tiles tiles{reinterpret_cast<wire::Tile*>(landing), landing + piece.tiles().size_bytes(),
                            static_cast<u32>(piece.tiles().size())};
    kernel_.launch({{tiles}}, 1, stream, Activity::gpu_decode, piece.link_bytes);
  }

  static void encode(Piece& piece, const Stretch& part, const u8* elements) {
    piece.add_tiles(part, part.to(), elements, [&](wire::Tile& tile, u64 offset, u8* payload) {
      encode_tile(elements + offset, part.run->addend, tile, payload);
      return tile.payload_rows();
    });
    piece.link_bytes = piece.in_use().size();
  }

  Card& card_;
  Recorder* const recorder_ = Recorder::current();
  Kernel kernel_;
  u64 piece_bytes_;
  Memory landing_;  // a piece for each lane, unless they are read where they are
};

}  // namespace

std::unique_ptr<Direction> make_upload(const std::shared_ptr<Card>& card, const Settings& settings,
                                       const TransferOptions& options) {
  return std::make_unique<Upload>(card, settings, options);
}

}  // namespace zipflow::detail::live
