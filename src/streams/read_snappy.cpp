// Each chunk of framed Snappy that holds data is a piece. The format has no mark for its end, so a stream
// takes all the rest of the input.
#include "codecs/snappy/format.cuh"
#include "streams/frame_reader.hpp"

namespace zipflow::detail::streams {
namespace {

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
    batches::StreamWindow chunk = window_on(decoder_.require(size).first(size));
    batches::Outline outline;
    if (!batches::add_later_snappy_chunk(chunk, outline)) decoder_.fail_here(Cause::damaged);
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
