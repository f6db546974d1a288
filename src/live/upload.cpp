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

  void queue(const Piece& piece, u32 lane, Stream stream) override {
    const std::span<const u8> bytes = piece.in_use();
    if (!landing_)
      return kernel_.launch(piece.tiles(), piece.payloads(), stream, Activity::decode_over_link,
                            bytes.size());
    // The payloads keep their alignment, since the tiles before them are whole units.
    u8* landing = landing_.get() + lane * piece_bytes_;
    {
      const StreamSpan span(card_, stream, Activity::copy_encoded, bytes.size(), recorder_);
      card_.gpu().copy(landing, bytes.data(), bytes.size(), stream);
    }
    kernel_.launch({reinterpret_cast<wire::Tile*>(landing), piece.tiles().size()},
                   landing + piece.tiles().size_bytes(), stream, Activity::gpu_decode, bytes.size());
  }

  u64 conclude(const Piece& piece) override { return piece.in_use().size(); }

 private:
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
