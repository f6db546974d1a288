// One identifier, and then the format's own chunks. Each states its size and its decoded size.
#include "batches/framing.hpp"
#include "codecs/checksums/crc32c.hpp"
#include "codecs/lz/host.hpp"
#include "codecs/snappy/format.cuh"

namespace zipflow::detail::batches {
namespace {

namespace snappy = zf::snappy;

constexpr u32 chunk_body_offset = snappy::chunk_header_bytes + snappy::checksum_bytes;

// What raw Snappy opens with: seven bits a byte.
std::optional<u64> snappy_length(StreamWindow& stream, u64 start, u64 end) {
  constexpr u64 most_length_bytes = 5;
  u64 length = 0;
  for (u64 k = 0; k < most_length_bytes && start + k < end; ++k) {
    const u64 byte = stream.number(start + k, 1);
    length |= (byte & 0x7f) << 7 * k;
    if (byte < 0x80) return length;
  }
  return {};
}

std::optional<u64> add_snappy_chunk(StreamWindow& stream, Outline& outline) {
  if (outline.end == 0 && stream.number(0, 1) != snappy::identifier_type) return {};
  return add_later_snappy_chunk(stream, outline);
}

std::optional<u64> add_raw_snappy(StreamWindow& stream, Outline& outline) {
  const std::optional<u64> length = snappy_length(stream, 0, stream.size());
  if (!length) return {};
  outline.pieces.push_back({&byte_codec(Codec::snappy_raw), 0, stream.size(), *length});
  return stream.size();
}

Placement open_snappy_stream(std::optional<u64>, u64) {
  Placement opening;
  add_to_prefix(opening, snappy::identifier_type, 1);
  add_to_prefix(opening, snappy::identifier_bytes, 3);
  add_to_prefix(opening, snappy::identifier, snappy::identifier_bytes);
  return opening;
}

Placement place_snappy_chunks(std::span<const u8>, std::span<const u8> coded) {
  return with_body(coded.subspan(snappy::chunk_header_bytes + snappy::identifier_bytes));
}

Outcome decode_snappy_piece(std::span<const u8> piece, std::span<u8> output) {
  const std::span<const u8> body = piece.subspan(chunk_body_offset);
  const Outcome outcome = piece[0] == snappy::compressed_type
                              ? byte_codec(Codec::snappy_raw).decode(body, output)
                              : copy_stored(body, output);
  if (outcome.cause != Cause::none) return outcome;
  const u32 checksum = snappy::masked_checksum(crc32c(output.first(outcome.size)));
  return checksum == load_at<u32>(&piece[snappy::chunk_header_bytes]) ? outcome
                                                                      : Outcome{Cause::wrong_checksum};
}

}  // namespace

std::optional<u64> add_later_snappy_chunk(StreamWindow& stream, Outline& outline) {
  const u64 start = outline.end;
  const u64 type = stream.number(start, 1);
  const u64 size = snappy::chunk_header_bytes + stream.number(start + 1, 3);
  if (type == snappy::identifier_type) {
    const bool is_sound =
        size == snappy::chunk_header_bytes + snappy::identifier_bytes &&
        stream.number(start + snappy::chunk_header_bytes, snappy::identifier_bytes) == snappy::identifier;
    return is_sound ? std::optional(start + size) : std::nullopt;
  }
  if (type >= snappy::first_skippable_type) return start + size;
  if (type > snappy::stored_type || size < chunk_body_offset) return {};
  const std::optional<u64> content = type == snappy::compressed_type
                                         ? snappy_length(stream, start + chunk_body_offset, start + size)
                                         : size - chunk_body_offset;
  if (!content || *content > snappy::most_framed_chunk_bytes) return {};
  outline.pieces.push_back({&snappy_piece_codec(), start, size, *content});
  return start + size;
}

const ByteCodec& snappy_piece_codec() {
  static const ByteCodec codec{
      .id = Codec::snappy_framed,
      .name = "snappy_framed",
      .decode = decode_snappy_piece,
      .decoder = warp_decoder("batches/framings/snappy.cuh", "batches::SnappyPieceDecoder")};
  return codec;
}

Framing snappy_framing() {
  return {.add_frame = add_snappy_chunk,
          .chunk_codec = &byte_codec(Codec::snappy_framed),
          .place = place_snappy_chunks,
          .opening = open_snappy_stream};
}

Framing snappy_raw_framing() { return {.add_frame = add_raw_snappy}; }

}  // namespace zipflow::detail::batches
