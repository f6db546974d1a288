// Walks Snappy's framing format for a target of lz/element.cuh, on the host or the device.
#pragma once

#include "codecs/snappy/format.cuh"

namespace zf::snappy {

constexpr bool is_identifier(lz::Reader body) {
  return body.size == identifier_bytes && body.number(4) == (identifier & 0xffffffff) &&
         body.number(identifier_bytes - 4) == identifier >> 32;
}

template <class Target>
constexpr Cause decode_data_chunk(Target& target, u32 type, lz::Reader body) {
  if (body.left() < checksum_bytes) return Cause::damaged;
  const u32 checksum = body.number(checksum_bytes);
  const lz::Reader data = body.take(body.left());
  if (type == stored_type && data.size > most_framed_chunk_bytes) return Cause::damaged;
  const u64 start = target.size();
  const Cause cause =
      type == stored_type ? target.copy(data) : decode_raw(target, data, most_framed_chunk_bytes);
  if (cause != Cause::none) return cause;
  return checksum == masked_checksum(target.checksum_since(start)) ? Cause::none : Cause::wrong_checksum;
}

template <class Target>
constexpr Cause decode_framed(Target& target, lz::Reader input) {
  if (input.size != 0 && input.bytes[0] != identifier_type) return Cause::damaged;
  do {
    if (input.left() < chunk_header_bytes) return Cause::cut_short;
    const u32 type = input.byte();
    const u32 size = input.number(chunk_header_bytes - 1);
    if (type > stored_type && type < first_skippable_type) return Cause::damaged;
    if (size > input.left()) return Cause::cut_short;
    const lz::Reader body = input.take(size);
    if (type == identifier_type && !is_identifier(body)) return Cause::damaged;
    if (type > stored_type) continue;
    if (const Cause cause = decode_data_chunk(target, type, body); cause != Cause::none) return cause;
  } while (input.left() != 0);
  return Cause::none;
}

}  // namespace zf::snappy
