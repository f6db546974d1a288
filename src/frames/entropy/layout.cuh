// Where the tables of an entropy segment lie (see spec.md). The host includes this file too.
#pragma once

#include "frames/layout.cuh"

namespace zf::frames {

constexpr u32 round_elements = 256;
constexpr u32 stream_elements = 8192;

// How the encoder is launched: blocks for a segment of bytes, their threads, and how many fit a processor.
// Wider elements leave all but the first `entropy_encode_blocks / width` blocks idle.
constexpr u32 entropy_encode_blocks = 32;
constexpr u32 entropy_encode_threads = 128;
constexpr u32 entropy_encode_occupancy = 6;

struct alignas(8) StreamPlace {
  u32 position;
  u32 words;
};

struct EntropyTables {
  u32 elements;  // with the padding
  u32 stream_count;
  u32 frequencies;
  u32 streams;
  u32 planes;
  u32 end;

  constexpr EntropyTables(u32 width, u32 offset, u32 bytes)
      : elements((bytes / width + round_elements - 1) / round_elements * round_elements),
        stream_count((elements + stream_elements - 1) / stream_elements),
        frequencies(offset),
        streams(frequencies + 256 * sizeof(u16)),
        planes(streams + padded(stream_count * sizeof(StreamPlace))),
        end(planes + (width - 1) * elements) {}
};

}  // namespace zf::frames
