// How a format joins chunks into one stream, and how a stream is taken apart again. Each is in framings/.
#pragma once

#include "batches/gather.hpp"
#include "batches/stream_window.hpp"
#include "codecs/byte_codec.hpp"

namespace zipflow::detail::batches {

// Bytes of a stream that decode alone.
struct Piece {
  const ByteCodec* codec;
  u64 start;
  u64 size;
  u64 decoded_size;
};

// What a stream's framing states. Only decoding the pieces shows whether it is true.
struct Outline {
  std::vector<Piece> pieces;
  u64 end = 0;  // of what the pieces account for
};

struct Framing {
  // Adds the pieces of the frame or member at the outline's end, and returns where that ends. It checks
  // all that the pieces leave out. Empty if it cannot.
  std::optional<u64> (*add_frame)(StreamWindow& stream, Outline& outline) = nullptr;

  // The rest is for writing. Without `place`, a stream is one chunk.
  const ByteCodec* chunk_codec = nullptr;
  Placement (*place)(std::span<const u8> raw, std::span<const u8> coded) = nullptr;
  u64 (*allowed_chunk_bytes)(u64 wanted) = [](u64 wanted) { return wanted; };
  Placement (*opening)(std::optional<u64> raw_bytes, u64 chunk_bytes) = [](std::optional<u64>, u64) {
    return Placement{};
  };
  Placement closing;
};

Framing lz4_framing();
Framing snappy_framing();
Framing snappy_raw_framing();
Framing gzip_framing();
Framing zstd_framing();

Framing framing_of(Codec codec);
Outline outline_of(Codec codec, StreamWindow& stream);

// They only decode: a block of an LZ4 frame with its size and checksum, and a chunk of framed Snappy.
const ByteCodec& lz4_piece_codec();
const ByteCodec& snappy_piece_codec();

// Throws `invalid_argument` for a size that no caller may ask for. 0 asks for the usual one.
void require_chunk_bytes(u64 wanted);

// For a stream that is not all in memory.

// Decodes a piece of an LZ4 frame, or else a bare block, of up to 8 MiB. Like the `lz4` command, the CPU
// takes a distance of 0 for zeros, since looking for one takes two thirds as long as decoding does.
const ByteCodec& lenient_lz4_codec(bool is_piece);
// `name` is empty, or ends in a NUL. Given the size of the rest of its member, it states the member's.
Placement gzip_header(std::span<const u8> name, u32 modified, std::optional<u64> rest_bytes);
// What the gzip member at `start` states as its size, or else 0.
u64 stated_member_size(StreamWindow& stream, u64 start);
// Whether there is a header such as ours at `start`, whatever has become of its magic number.
bool has_own_subfield(StreamWindow& stream, u64 start);
// `add_frame` for a chunk of framed Snappy that comes after an identifier.
std::optional<u64> add_later_snappy_chunk(StreamWindow& stream, Outline& outline);

// What framings share.

Placement with_body(std::span<const u8> body);
Outcome copy_stored(std::span<const u8> body, std::span<u8> output);
// In little-endian order.
void add_to_prefix(Placement& placement, u64 number, u32 bytes);
// The end of the skippable frame at `start`, of the kind that LZ4 and Zstandard share, if there is one.
std::optional<u64> skip_frame(StreamWindow& stream, u64 start);

}  // namespace zipflow::detail::batches
