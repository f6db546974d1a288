#include "batches/framing.hpp"

#include "base/error.hpp"
#include "codecs/lz4/format.cuh"

namespace zipflow::detail::batches {

Framing framing_of(Codec codec) {
  switch (codec) {
    case Codec::lz4_frame:
      return lz4_framing();
    case Codec::snappy_framed:
      return snappy_framing();
    case Codec::snappy_raw:
      return snappy_raw_framing();
    case Codec::gzip:
      return gzip_framing();
    case Codec::zstd:
      return zstd_framing();
    default:
      return {};
  }
}

Outline outline_of(Codec codec, StreamWindow& stream) {
  const Framing framing = framing_of(codec);
  Outline outline;
  while (framing.add_frame != nullptr && outline.end < stream.size()) {
    const std::size_t sound_pieces = outline.pieces.size();
    const std::optional<u64> end = framing.add_frame(stream, outline);
    if (!end || *end > stream.size()) {
      outline.pieces.resize(sound_pieces);
      break;
    }
    outline.end = *end;
  }
  return outline;
}

void require_chunk_bytes(u64 wanted) {
  if (wanted != 0 && (wanted < kibibyte || wanted > 1024 * mebibyte))
    fail(ErrorCode::invalid_argument, "chunks cannot have {} bytes; use 1 KiB to 1 GiB", wanted);
}

Placement with_body(std::span<const u8> body) { return {body.data(), static_cast<u32>(body.size())}; }

Outcome copy_stored(std::span<const u8> body, std::span<u8> output) {
  if (body.size() > output.size()) return {Cause::too_small};
  std::ranges::copy(body, output.begin());
  return {Cause::none, body.size()};
}

void add_to_prefix(Placement& placement, u64 number, u32 bytes) {
  std::memcpy(placement.prefix + placement.prefix_size, &number, bytes);
  placement.prefix_size += bytes;
}

std::optional<u64> skip_frame(StreamWindow& stream, u64 start) {
  if (stream.number(start, 4) >> 4 != zf::lz4::skippable_magic >> 4) return {};
  return start + 8 + stream.number(start + 4, 4);
}

}  // namespace zipflow::detail::batches
