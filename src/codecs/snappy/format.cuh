// Snappy's constants, its elements one at a time, and its raw stream. The host includes this file too.
#pragma once

#include "codecs/lz/element.cuh"

namespace zf::snappy {

// The low two bits of a tag.
enum Kind : u32 { literal_kind, short_copy_kind, copy_kind, far_copy_kind };
// If the rest of a literal's tag is this or more, 1 to 4 more bytes hold the length.
constexpr u32 first_wide_literal = 60;
constexpr u32 least_short_copy = 4;
constexpr u64 most_raw_bytes = 0xffffffff;

enum ChunkType : u32 {
  compressed_type = 0,
  stored_type = 1,
  first_skippable_type = 0x80,
  identifier_type = 0xff,
};
// A type, then a size.
constexpr u32 chunk_header_bytes = 4;
constexpr u32 checksum_bytes = 4;
constexpr u32 most_framed_chunk_bytes = 65536;
// "sNaPpY", little-endian.
constexpr u64 identifier = 0x597050614e73;
constexpr u32 identifier_bytes = 6;

constexpr u32 masked_checksum(u32 crc) { return (crc >> 15 | crc << 17) + 0xa282ead8; }

// How many bytes after the tag hold a distance or a literal's length.
constexpr u32 operand_bytes(u32 tag) {
  if (tag % 4 == literal_kind) return greater(tag / 4 + 1, first_wide_literal) - first_wide_literal;
  return tag % 4 == far_copy_kind ? 4 : tag % 4;
}

struct Elements {
  // The last is an empty one, at the end of the stream.
  static constexpr lz::Element read(lz::Reader& stream) {
    if (stream.left() == 0) return {Cause::none, true};
    const u32 tag = stream.byte();
    if (operand_bytes(tag) > stream.left()) return {Cause::cut_short};
    const u32 operand = stream.number(operand_bytes(tag));
    lz::Element element;
    if (tag % 4 == literal_kind) {
      element.literal_size = u64{tag / 4 < first_wide_literal ? tag / 4 : operand} + 1;
      if (element.literal_size > stream.left()) return {Cause::cut_short};
      element.literals = stream.take(element.literal_size).bytes;
    } else if (tag % 4 == short_copy_kind) {
      element.match_size = tag / 4 % 8 + least_short_copy;
      element.distance = tag / 32 << 8 | operand;
    } else {
      element.match_size = tag / 4 + 1;
      element.distance = operand;
    }
    return element;
  }
};

// Reads the size that a raw stream starts with.
constexpr Outcome read_preamble(lz::Reader& stream) {
  u64 size = 0;
  for (u32 shift = 0; shift < 32; shift += 7) {
    if (stream.left() == 0) return {Cause::cut_short};
    const u32 byte = stream.byte();
    size |= u64{byte & 0x7f} << shift;
    if (byte < 0x80) return {Cause::none, size};
  }
  return {Cause::damaged};
}

template <class Target>
constexpr Cause decode_raw(Target& target, lz::Reader stream, u64 most_bytes = most_raw_bytes) {
  const Outcome stated = read_preamble(stream);
  if (stated.cause != Cause::none) return stated.cause;
  if (stated.size > most_bytes) return Cause::damaged;
  const u64 room = target.room();
  target.forget_history();
  const Cause cause = target.decode(stream);
  if (cause != Cause::none) return cause == Cause::too_small && stated.size <= room ? Cause::damaged : cause;
  const u64 size = room - target.room();
  if (size < stated.size) return Cause::cut_short;
  return size == stated.size ? Cause::none : Cause::damaged;
}

}  // namespace zf::snappy
