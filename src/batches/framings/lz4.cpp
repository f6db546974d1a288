// One frame, since several libraries stop after the first. Its blocks are independent, and all but the last
// are full. Each has its own checksum, as one of the whole content could not be taken in parallel.
#include <lz4.h>

#include "base/checksum.hpp"
#include "batches/framing.hpp"
#include "codecs/lz/host.hpp"
#include "codecs/lz4/format.cuh"

namespace zipflow::detail::batches {
namespace {

namespace lz4 = zf::lz4;

constexpr u32 own_flags = lz4::flags::version | lz4::flags::independent_blocks | lz4::flags::block_checksums;
constexpr u32 lz4_header_bytes = 15;  // with a size, and no dictionary
constexpr u32 most_size_code = 7;

u32 size_code_for(u64 block_bytes) {
  u32 code = lz4::flags::least_block_size_code;
  while (code < most_size_code && lz4::block_bytes_of_code(code) < block_bytes) ++code;
  return code;
}

Placement open_lz4_frame(std::optional<u64> raw_bytes, u64 block_bytes) {
  Placement header;
  add_to_prefix(header, lz4::frame_magic, lz4::field_bytes);
  add_to_prefix(header, own_flags | (raw_bytes ? lz4::flags::content_size : 0), 1);
  add_to_prefix(header, size_code_for(block_bytes) << 4, 1);
  if (raw_bytes) add_to_prefix(header, *raw_bytes, 8);
  add_to_prefix(header, xxh32(std::span(header.prefix, header.prefix_size).subspan(lz4::field_bytes)) >> 8,
                1);
  return header;
}

Placement place_lz4_block(std::span<const u8> raw, std::span<const u8> coded) {
  if (raw.empty()) return {};
  const bool shrinks = coded.size() < raw.size();
  Placement placement = with_body(shrinks ? coded : raw);
  add_to_prefix(placement, placement.body_size | (shrinks ? 0 : lz4::stored_flag), lz4::field_bytes);
  placement.has_checksum = true;
  return placement;
}

bool starts_with(StreamWindow& stream, u64 start, const Placement& header) {
  return std::ranges::all_of(std::span(header.prefix, header.prefix_size),
                             [&](u8 byte) { return stream.number(start++, 1) == byte; });
}

// Any frame that states its size is one piece. One with a header such as ours is a piece for each block.
std::optional<u64> add_lz4_frame(StreamWindow& stream, Outline& outline) {
  const u64 start = outline.end;
  if (stream.number(start, lz4::field_bytes) != lz4::frame_magic) return skip_frame(stream, start);
  const u64 flags = stream.number(start + 4, 1);
  if ((flags & (lz4::flags::content_size | lz4::flags::dictionary)) != lz4::flags::content_size) return {};
  const u64 block_bytes = lz4::block_bytes_of_code(stream.number(start + 5, 1) >> 4 & most_size_code);
  const u64 decoded_size = stream.number(start + 6, 8);
  bool is_cut = starts_with(stream, start, open_lz4_frame(decoded_size, block_bytes));

  const std::size_t first_piece = outline.pieces.size();
  u64 at = start + lz4_header_bytes;
  u64 left = decoded_size;
  for (u64 word = 0; (word = stream.number(at, lz4::field_bytes)) != 0;) {
    const u64 body_size = word & ~lz4::stored_flag;
    const u64 size =
        lz4::field_bytes + body_size + ((flags & lz4::flags::block_checksums) != 0 ? lz4::field_bytes : 0);
    is_cut = is_cut && left != 0 && body_size <= block_bytes;
    if (is_cut) outline.pieces.push_back({&lz4_piece_codec(), at, size, std::min(left, block_bytes)});
    left -= std::min(left, block_bytes);
    at += size;
  }
  const u64 end =
      at + lz4::field_bytes + ((flags & lz4::flags::content_checksum) != 0 ? lz4::field_bytes : 0);
  if (is_cut && left == 0) return end;
  outline.pieces.resize(first_piece);
  outline.pieces.push_back({&byte_codec(Codec::lz4_frame), start, end - start, decoded_size});
  return end;
}

Outcome decode_strictly(std::span<const u8> block, std::span<u8> output) {
  return byte_codec(Codec::lz4_block).decode(block, output);
}

Outcome decode_leniently(std::span<const u8> block, std::span<u8> output) {
  if (output.empty()) return decode_strictly(block, output);
  const int size =
      LZ4_decompress_safe(reinterpret_cast<const char*>(block.data()), reinterpret_cast<char*>(output.data()),
                          static_cast<int>(block.size()), static_cast<int>(output.size()));
  return size >= 0 ? Outcome{.size = static_cast<u64>(size)} : decode_strictly(block, output);
}

template <auto DecodeBlock>
Outcome decode_lz4_piece(std::span<const u8> piece, std::span<u8> output) {
  const std::span<const u8> body = piece.subspan(lz4::field_bytes, piece.size() - 2 * lz4::field_bytes);
  if (xxh32(body) != load_at<u32>(body.data() + body.size())) return {Cause::wrong_checksum};
  if ((load_at<u32>(piece.data()) & lz4::stored_flag) == 0) return DecodeBlock(body, output);
  return copy_stored(body, output);
}

}  // namespace

const ByteCodec& lz4_piece_codec() {
  static const ByteCodec codec{
      .id = Codec::lz4_frame,
      .name = "lz4_frame",
      .decode = decode_lz4_piece<decode_strictly>,
      .decoder = warp_decoder("batches/framings/lz4.cuh", "batches::Lz4PieceDecoder")};
  return codec;
}

const ByteCodec& lenient_lz4_codec(bool is_piece) {
  const auto with = [](ByteCodec codec, decltype(ByteCodec::decode) decode) {
    codec.decode = decode;
    return codec;
  };
  static const ByteCodec piece = with(lz4_piece_codec(), decode_lz4_piece<decode_leniently>);
  static const ByteCodec block = with(byte_codec(Codec::lz4_block), decode_leniently);
  return is_piece ? piece : block;
}

Framing lz4_framing() {
  return {.add_frame = add_lz4_frame,
          .chunk_codec = &byte_codec(Codec::lz4_block),
          .place = place_lz4_block,
          .allowed_chunk_bytes = [](u64 wanted) -> u64 {
            return lz4::block_bytes_of_code(size_code_for(wanted));
          },
          .opening = open_lz4_frame,
          .closing = {.prefix_size = lz4::field_bytes}};
}

}  // namespace zipflow::detail::batches
