// Writes raw and framed Snappy with a warp. Each lane writes one literal and one copy of a batch.
#pragma once

#include "codecs/checksums/crc.cuh"
#include "codecs/lz/matcher.cuh"
#include "codecs/lz/output.cuh"
#include "codecs/snappy/format.cuh"

namespace zf::snappy {

class RawEncoder {
  struct Rules : lz::UsualRules {
    static constexpr u32 most_match = 64;
    static constexpr u32 table_bits = 13;
    static constexpr u32 hashed_bytes = 4;
    static constexpr u32 lookahead = 4;
  };

 public:
  using Shared = lz::Matcher<Rules>::Shared;

  ZF_INLINE static Outcome run(Shared& shared, u8* /*scratch*/, Source source, Sink sink) {
    lz::Output output(sink);
    append(shared, source, output);
    return output.outcome();
  }

  ZF_INLINE static void append(Shared& shared, Source source, lz::Output& output) {
    append_varint(source.size, output);
    const lz::Text text(source.bytes, source.size);
    lz::Matcher<Rules>(shared, text, 0).run([&](lz::Match own, u32 /*count*/) {
      append_batch(text, own, output);
    });
  }

 private:
  static constexpr u32 longest_short_copy = 11;
  static constexpr u32 farthest_short_copy = 2047;

  // A tag and the number that follows it.
  struct Element {
    u32 tag;
    u32 number;
    u32 bytes;
  };

  ZF_INLINE static void append_varint(u32 number, lz::Output& output) {
    for (; number >= 0x80; number >>= 7) output.append_number(number | 0x80, 1);
    output.append_number(number, 1);
  }

  ZF_INLINE static Element literal_of(u32 size) {
    if (size == 0) return {};
    if (size <= first_wide_literal) return {(size - 1) << 2, 0, 1};
    const u32 number_bytes = (bit_width(size - 1) + 7) / 8;
    return {(first_wide_literal - 1 + number_bytes) << 2, size - 1, 1 + number_bytes};
  }

  ZF_INLINE static Element copy_of(u32 size, u32 distance) {
    if (size == 0) return {};
    if (size <= longest_short_copy && distance <= farthest_short_copy)
      return {short_copy_kind | (size - least_short_copy) << 2 | distance >> 8 << 5, distance, 2};
    return {copy_kind | (size - 1) << 2, distance, 3};
  }

  ZF_INLINE static void put(const lz::Output& output, u32 place, Element element) {
    if (element.bytes != 0) output.put_byte(place, element.tag);
    ZF_NO_UNROLL
    for (u32 k = 1; k < element.bytes; ++k) output.put_byte(place + k, element.number >> 8 * (k - 1));
  }

  ZF_INLINE static void append_batch(const lz::Text& text, lz::Match own, lz::Output& output) {
    const Element literal = literal_of(own.literal_size);
    const Element copy = copy_of(own.match_size, own.distance);
    const u32 place = output.reserve_each(literal.bytes + own.literal_size + copy.bytes);
    put(output, place, literal);
    put(output, place + literal.bytes + own.literal_size, copy);
    output.put_each_text(place + literal.bytes, text, own.literal_start, own.literal_size);
  }
};

class FramedEncoder {
 public:
  using Shared = RawEncoder::Shared;

  ZF_INLINE static Outcome run(Shared& shared, u8* /*scratch*/, Source source, Sink sink) {
    lz::Output output(sink);
    output.append_number(identifier_type | identifier_bytes << 8, chunk_header_bytes);
    output.append_number(identifier, identifier_bytes);
    for (u32 start = 0; start < source.size && output.fits(); start += most_framed_chunk_bytes)
      append_piece(shared, {source.bytes + start, lesser(source.size - start, most_framed_chunk_bytes)},
                   output);
    return output.outcome();
  }

 private:
  ZF_INLINE static void append_piece(Shared& shared, Source piece, lz::Output& output) {
    const u32 header = output.reserve(chunk_header_bytes);
    warp_barrier();
    output.append_number(masked_checksum(Crc32c::of(piece.bytes, piece.size)), checksum_bytes);
    const u32 body = output.size();
    RawEncoder::append(shared, piece, output);
    const bool stored = output.size() - body >= piece.size;
    if (stored) {
      output.rewind(body);
      output.append_text(lz::Text(piece.bytes, piece.size), 0, piece.size);
    }
    output.put_number(header,
                      (stored ? stored_type : compressed_type) | (checksum_bytes + output.size() - body) << 8,
                      chunk_header_bytes);
  }
};

}  // namespace zf::snappy
