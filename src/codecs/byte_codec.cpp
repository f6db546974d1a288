#include "codecs/byte_codec.hpp"

#include <array>

#include "base/error.hpp"
#include "ir/kernel_source.hpp"

namespace zipflow::detail {

// Each names a function NAME_codec in the format's folder.
// clang-format off
#define ZIPFLOW_BYTE_CODECS(X) \
  X(lz4_block) X(lz4_frame) X(snappy_raw) X(snappy_framed) X(deflate) X(zlib) X(gzip) X(zstd) X(rans) X(huffman)
// clang-format on

#define ZIPFLOW_DECLARE_CODEC(name) ByteCodec name##_codec();
#define ZIPFLOW_CALL_CODEC(name) name##_codec(),

ZIPFLOW_BYTE_CODECS(ZIPFLOW_DECLARE_CODEC)

std::string DeviceCoder::source() const {
  const char* const sharing = relay_scratch_bytes == 0 ? "share" : "relay";
  return CallingKernel{
      .header = header,
      .function = fmt::format("{}_chunk<zf::{}>", portion_bytes == 0 ? "code" : sharing, name),
      .parameters = "WaveParameters",
      .threads = threads,
      .resident_blocks = resident_blocks}
      .source();
}

std::span<const ByteCodec> all_byte_codecs() {
  static const std::array codecs{ZIPFLOW_BYTE_CODECS(ZIPFLOW_CALL_CODEC)};
  return codecs;
}

const ByteCodec& byte_codec(Codec id) {
  for (const ByteCodec& codec : all_byte_codecs()) {
    if (codec.id == id) return codec;
  }
  fail(ErrorCode::invalid_argument, "there is no codec {}", static_cast<int>(id));
}

ChunkResult result_of(Outcome outcome) {
  switch (outcome.cause) {
    case Cause::none:
      return {.size = outcome.size};
    case Cause::too_small:
      return {ErrorCode::too_small, "the output is too small"};
    case Cause::cut_short:
      return {ErrorCode::corrupt, "the stream is cut short"};
    case Cause::wrong_checksum:
      return {ErrorCode::corrupt, "a checksum does not match"};
    case Cause::extra_bytes:
      return {ErrorCode::corrupt, "other bytes follow the stream"};
    case Cause::needs_dictionary:
      return {ErrorCode::unsupported, "the stream needs a dictionary"};
    case Cause::too_large:
      return {ErrorCode::unsupported, "the input is larger than the format allows"};
    default:
      return {ErrorCode::corrupt, "the stream is damaged"};
  }
}

}  // namespace zipflow::detail
