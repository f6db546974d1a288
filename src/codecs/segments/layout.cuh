// Where things lie in a chunk of segments (see spec.md). The host includes this file too.
#pragma once

#include "codecs/outcome.cuh"

namespace zf::segments {

constexpr u32 alphabet = 256;
constexpr u32 segment_parts = 4;
constexpr u32 part_bytes = 16384;
constexpr u32 segment_bytes = segment_parts * part_bytes;

constexpr u32 version = 1;
constexpr u32 chunk_header_bytes = 12;
constexpr u32 segment_header_words = 3;

// Of a table of weights for the alphabet.
constexpr u32 least_model_words = 5;
constexpr u32 most_model_words = least_model_words + alphabet / 2;

constexpr char rans_letter = 'r';
constexpr char huffman_letter = 'h';

// A chunk's first word.
constexpr u32 signature(char letter) { return 'Z' | 'F' << 8 | letter << 16 | version << 24; }

constexpr u64 pieces_of(u64 size, u32 each) { return (size + each - 1) / each; }

constexpr u64 most_chunk_size(u64 size) {
  return chunk_header_bytes + 4 * (segment_header_words * pieces_of(size, segment_bytes) +
                                   pieces_of(size, part_bytes) + pieces_of(size, 4));
}

// A GPU codes each part into scratch, and may pass the part's own size by this much before it gives up.
constexpr u32 spare_room_words = 192;
constexpr u32 room_words = part_bytes / 4 + spare_room_words;

// Places count words from the segment's start. Parts beyond the last are empty.
struct Segment {
  u32 bytes;  // decoded
  u32 model_words = 0;
  u64 stream_sizes = 0;  // 16 bits for each part

  constexpr u32 parts() const { return (bytes + part_bytes - 1) / part_bytes; }
  constexpr u32 bytes_of(u32 part) const {
    return lesser(bytes - lesser(bytes, part * part_bytes), part_bytes);
  }
  constexpr u32 stored_words(u32 part) const { return (bytes_of(part) + 3) / 4; }
  // 0 if the part is stored.
  constexpr u32 stream_words(u32 part) const { return static_cast<u16>(stream_sizes >> 16 * part); }

  constexpr u32 place_of(u32 part) const {
    u32 place = segment_header_words + model_words;
    for (u32 other = 0; other < segment_parts; ++other) {
      if (other < part) place += stream_words(other) != 0 ? stream_words(other) : stored_words(other);
    }
    return place;
  }
  constexpr u32 place_of_checksum(u32 part) const { return place_of(segment_parts) + part; }
  // In bytes.
  constexpr u32 size() const { return 4 * place_of_checksum(parts()); }

  // This, unless storing every part takes no more.
  constexpr Segment or_stored() const { return size() < Segment{bytes}.size() ? *this : Segment{bytes}; }

  // What is wrong with its header, if the chunk has `left` bytes from its start.
  constexpr Cause fault(u64 left) const {
    bool sound = model_words == 0 ? stream_sizes == 0
                                  : least_model_words <= model_words && model_words <= most_model_words;
    for (u32 part = 0; part < segment_parts; ++part)
      sound = sound && (stream_words(part) == 0 || stream_words(part) < stored_words(part));
    if (!sound) return Cause::damaged;
    return size() > left ? Cause::cut_short : Cause::none;
  }
};

}  // namespace zf::segments
