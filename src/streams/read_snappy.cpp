// Each chunk of framed Snappy that holds data is a piece. The format has no mark for its end, so a stream
// takes all the rest of the input.
#include "base/array.hpp"
#include "codecs/snappy/format.cuh"
#include "streams/frame_reader.hpp"

namespace zipflow::detail::streams {
namespace {

// One bit of its type, which no checksum covers, turns a chunk of data into one to skip. Its content's
// checksum still tells what it was.
bool is_mistyped_data(std::span<const u8> skippable) {
  const u8 type = skippable[0] ^ zf::snappy::first_skippable_type;
  if (type > zf::snappy::stored_type) return false;
  std::vector<u8> mended(skippable.begin(), skippable.end());
  mended[0] = type;
  batches::StreamWindow chunk = window_on(mended);
  batches::Outline outline;
  if (!batches::add_later_snappy_chunk(chunk, outline)) return false;
  Bytes content(outline.pieces[0].decoded_size);
  return outline.pieces[0].codec->decode(mended, content).cause == Cause::none;
}

class SnappyReader : public FrameReader {
 public:
  explicit SnappyReader(Decoder& decoder) : decoder_(decoder) {}

  void read_frame() override {
    while (!decoder_.peek(1).empty()) read_chunk();
  }

 private:
  void read_chunk() {
    constexpr u64 header_bytes = zf::snappy::chunk_header_bytes;
    const u64 size = header_bytes + (load_at<u32>(decoder_.require(header_bytes).data()) >> 8);
    const std::span<const u8> bytes = decoder_.require(size).first(size);
    batches::StreamWindow chunk = window_on(bytes);
    batches::Outline outline;
    if (!batches::add_later_snappy_chunk(chunk, outline) || is_mistyped_data(bytes))
      decoder_.fail_here(Cause::damaged);
    if (outline.pieces.empty()) return decoder_.discard(size);
    decoder_.add_piece(outline.pieces[0], true);
  }

  Decoder& decoder_;
};

}  // namespace

std::unique_ptr<FrameReader> snappy_reader(Decoder& decoder) {
  return std::make_unique<SnappyReader>(decoder);
}

}  // namespace zipflow::detail::streams
