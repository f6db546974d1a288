// What crosses the link in a live transfer. It is never stored. The host includes this file too.
//
// A tile is up to 256 rows of 64 bytes, and the elements at one place in each row are a lane. Every lane is
// packed on its own, into words of its elements' width that lie in rows again. So a row is one vector on a
// CPU, no value ever moves between lanes, and coding costs less than reading the memory does.
#pragma once

#include "simt/types.cuh"

namespace zf::wire {

constexpr u32 row_bytes = 64;
constexpr u32 tile_bytes = 256 * row_bytes;
constexpr u32 tile_threads = 128;

enum class Method : u8 {
  plain,   // the elements, less `base`; only such a tile may end within a row
  ranged,  // element = base + (code << zeros)
  deltas,  // the first row as it is, and then element = the one above + base + (code << zeros)
};

struct Plan {
  u8 width;  // of an element: 1, 2, 4 or 8 bytes
  Method method;
};

// Arithmetic wraps at the elements' width.
struct alignas(unit_bytes) Tile {
  u8* place;  // on the GPU, and aligned to the width
  u64 base;
  u32 payload;  // its offset in the piece: a multiple of `row_bytes`
  u32 bytes;    // at `place`
  Plan plan;
  u8 bits;  // of a code, lowest first
  u8 zeros;

  constexpr u32 rows() const { return (bytes + row_bytes - 1) / row_bytes; }
  constexpr u32 whole_rows() const { return plan.method == Method::deltas ? 1 : 0; }
  constexpr u32 payload_rows() const {
    const u32 word_bits = 8 * plan.width;
    return whole_rows() + ((rows() - whole_rows()) * bits + word_bits - 1) / word_bits;
  }

  constexpr void make_plain() {
    plan.method = Method::plain;
    base = 0;
    bits = 8 * plan.width;
    zeros = 0;
  }

  // For what is coded: the least of it, the bits of its range, and the low zeros of all its differences.
  constexpr void fit(u64 least, u32 range_bits, u32 low_zeros) {
    base = least;
    zeros = range_bits == 0 ? 0 : low_zeros;
    bits = range_bits - zeros;
    if (payload_rows() >= rows()) make_plain();
  }
};

struct Tiles {
  Tile* first;
  u8* payloads;
  u32 count;
};

// A row of the grid takes each piece, and a block each tile.
constexpr u32 most_pieces = 16;
struct Job {
  Tiles pieces[most_pieces];
};

// Calls `visit` with a zero of the elements' type.
template <class Visit>
constexpr void with_element(u32 width, const Visit& visit) {
  if (width == sizeof(u64)) return visit(u64{});
  if (width == sizeof(u32)) return visit(u32{});
  return width == sizeof(u16) ? visit(u16{}) : visit(u8{});
}

}  // namespace zf::wire
