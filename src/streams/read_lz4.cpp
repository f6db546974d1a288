// Each block of a frame with independent blocks is a piece, whoever wrote it. liblz4 reads the headers, and
// decodes frames with linked blocks as they arrive.
#include <lz4frame.h>

#include "codecs/lz4/format.cuh"
#include "streams/frame_reader.hpp"

namespace zipflow::detail::streams {
namespace {

namespace lz4 = zf::lz4;

class Lz4Reader : public FrameReader {
 public:
  explicit Lz4Reader(Decoder& decoder) : decoder_(decoder) {}

  void read_frame() override {
    if (load_at<u32>(decoder_.require(lz4::field_bytes).data()) == lz4::legacy_magic)
      return read_legacy_frame();
    const LZ4F_frameInfo_t frame = read_header();
    if (frame.blockMode == LZ4F_blockLinked) return decode_as_it_arrives();

    const bool has_checksum = frame.contentChecksumFlag == LZ4F_contentChecksumEnabled;
    decoder_.open_content(has_checksum ? ContentSum::Kind::xxh32 : ContentSum::Kind::none);
    while (const auto word = load_at<u32>(decoder_.require(lz4::field_bytes).data()))
      read_block(word, lz4::block_bytes_of_code(frame.blockSizeID),
                 frame.blockChecksumFlag != LZ4F_noBlockChecksum);
    decoder_.skip(lz4::field_bytes);
    Seal seal;
    if (has_checksum) seal.checksum = decoder_.take_word();
    if (frame.contentSize != 0) seal.size = frame.contentSize;
    decoder_.seal_content(seal);
  }

 private:
  static constexpr u64 legacy_block_bytes = 8 * mebibyte;

  // Each frame gets a new context, since one that has seen only a header keeps its size through a reset.
  LZ4F_frameInfo_t read_header() {
    LZ4F_dctx* context = nullptr;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)) != 0) throw std::bad_alloc();
    context_.reset(context);
    const u64 stated =
        checked(LZ4F_headerSize(decoder_.require(LZ4F_HEADER_SIZE_MIN).data(), LZ4F_HEADER_SIZE_MIN));
    const std::span<const u8> header = decoder_.require(stated);
    LZ4F_frameInfo_t frame{};
    std::size_t size = stated;
    checked(LZ4F_getFrameInfo(context_.get(), &frame, header.data(), &size));
    if ((header[lz4::field_bytes] & lz4::flags::dictionary) != 0) decoder_.fail_here(Cause::needs_dictionary);
    decoder_.skip(size);
    return frame;
  }

  void read_block(u32 word, u64 block_bytes, bool has_checksum) {
    const u64 size = word & ~lz4::stored_flag;
    const bool is_stored = size != word;
    if (size > block_bytes) decoder_.fail_here(Cause::damaged);
    if (has_checksum) {
      const u64 framed = size + u64{2} * lz4::field_bytes;
      decoder_.require(framed);
      decoder_.add_piece(
          {&batches::lenient_lz4_codec(true), 0, framed, is_stored ? size : room_for(size, block_bytes)},
          false);
    } else if (is_stored) {
      decoder_.skip(lz4::field_bytes);
      decoder_.copy(size);
    } else {
      add_bare_block(size, block_bytes);
    }
  }

  // A byte stands for 255 at the most.
  static u64 room_for(u64 size, u64 block_bytes) { return std::min(block_bytes, size * lz4::full_byte); }

  void add_bare_block(u64 size, u64 block_bytes) {
    decoder_.require(lz4::field_bytes + size);
    decoder_.add_piece(
        {&batches::lenient_lz4_codec(false), lz4::field_bytes, size, room_for(size, block_bytes)}, false);
  }

  // It ends with the input, with zeros, or at a magic number, each of which is too large for a block's size.
  void read_legacy_frame() {
    decoder_.skip(lz4::field_bytes);
    while (!decoder_.peek(1).empty()) {
      const auto size = load_at<u32>(decoder_.require(lz4::field_bytes).data());
      if (size == 0 || size > lz4::block_bound(legacy_block_bytes)) return;
      add_bare_block(size, legacy_block_bytes);
    }
  }

  void decode_as_it_arrives() {
    for (bool wants_input = false, is_done = false; !is_done;) {
      if (wants_input) decoder_.flush();
      const std::span<const u8> input = decoder_.require(wants_input ? 1 : 0);
      const std::span<u8> room = decoder_.room();
      std::size_t read = input.size();
      std::size_t written = room.size();
      is_done =
          checked(LZ4F_decompress(context_.get(), room.data(), &written, input.data(), &read, nullptr)) == 0;
      wants_input = read == input.size() && written != room.size();
      decoder_.skip(read);
      decoder_.produced(written);
    }
  }

  std::size_t checked(std::size_t result) const {
    if (LZ4F_isError(result) != 0) decoder_.fail_here(Cause::damaged);
    return result;
  }

  Decoder& decoder_;
  std::unique_ptr<LZ4F_dctx, decltype(&LZ4F_freeDecompressionContext)> context_{
      nullptr, LZ4F_freeDecompressionContext};
};

}  // namespace

std::unique_ptr<FrameReader> lz4_reader(Decoder& decoder) { return std::make_unique<Lz4Reader>(decoder); }

}  // namespace zipflow::detail::streams
