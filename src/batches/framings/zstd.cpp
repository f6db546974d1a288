// A frame for each chunk. It states its decoded size, and the headers of its blocks lead to its end.
#include "batches/framing.hpp"
#include "codecs/zstd/format.cuh"

namespace zipflow::detail::batches {
namespace {

namespace zstd = zf::zstd;

std::optional<u64> end_of_zstd_blocks(StreamWindow& stream, u64 at) {
  while (at < stream.size()) {
    const u64 header = stream.number(at, zstd::block_header_bytes);
    const auto type = static_cast<zstd::BlockType>(header >> 1 & 3);
    at += zstd::block_header_bytes + (type == zstd::BlockType::run ? 1 : header >> 3);
    if ((header & 1) != 0) return at;
  }
  return {};
}

std::optional<u64> add_zstd_frame(StreamWindow& stream, Outline& outline) {
  constexpr std::array<u32, 4> dictionary_bytes{0, 1, 2, 4};
  const u64 start = outline.end;
  if (stream.number(start, zstd::magic_bytes) != zstd::frame_magic) return skip_frame(stream, start);
  const u64 descriptor = stream.number(start + 4, 1);
  const bool has_checksum = (descriptor & zstd::checksum_flag) != 0;
  const bool has_window = (descriptor & zstd::single_segment_flag) == 0;
  const u32 size_bytes = 1U << (descriptor >> zstd::content_size_shift);
  if (size_bytes == 1 && has_window) return {};  // it states no size

  const u64 size_at = start + 5 + (has_window ? 1 : 0) + dictionary_bytes[descriptor & 3];
  const u64 decoded_size =
      stream.number(size_at, size_bytes) + (size_bytes == 2 ? zstd::two_byte_content_base : 0);
  const std::optional<u64> blocks_end = end_of_zstd_blocks(stream, size_at + size_bytes);
  if (!blocks_end) return {};
  const u64 end = *blocks_end + (has_checksum ? zstd::checksum_bytes : 0);
  outline.pieces.push_back({&byte_codec(Codec::zstd), start, end - start, decoded_size});
  return end;
}

}  // namespace

Framing zstd_framing() {
  return {.add_frame = add_zstd_frame,
          .chunk_codec = &byte_codec(Codec::zstd),
          .place = [](std::span<const u8>, std::span<const u8> coded) { return with_body(coded); }};
}

}  // namespace zipflow::detail::batches
