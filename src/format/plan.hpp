// A plan: a tree of encodings over one sequence of values, and the tiles that the sequence is cut into.
// This layer knows the tree's shape; what a node means is up to its encoding.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "base/array.hpp"
#include "base/numbers.hpp"

namespace zipflow::detail {

inline constexpr u32 tile_size = 2048;
inline constexpr u64 buffer_alignment = 16;
// Of values in a sequence, and of bytes in a sequence of strings.
inline constexpr u64 max_count = (u64{1} << 31) - 1;
inline constexpr u32 max_plan_depth = 20;
inline constexpr u32 max_plan_nodes = 1024;

// What a node decodes to. The numbers are stored.
enum class Kind : u8 {
  word32 = 0,  // also stands in for word64, with the high half zero
  word64 = 1,
  offsets = 2,  // adjacent ranges that cover [0, total)
  strings = 3,  // offsets, and the `total` bytes that they point into
};

constexpr bool is_word(Kind kind) { return kind == Kind::word32 || kind == Kind::word64; }

template <class T>
inline constexpr Kind word_kind = sizeof(T) == 4 ? Kind::word32 : Kind::word64;

// Inputs from this one on are the shared tables, decoded.
inline constexpr u32 first_table_input = u32{1} << 31;

struct Buffer {
  Buffer(Bytes content) : size(content.size()), bytes(std::move(content)) {}
  Buffer(u64 at, u64 length, u32 within) : offset(at), size(length), input(within) {}

  u64 offset = 0;  // within its chunk
  u64 size = 0;
  u32 input = 0;  // its chunk's column, or 0 if that chunk is in no row group
  Bytes bytes;    // held only from encoding until the chunk is laid out
};

class SharedTable;

struct Plan {
  u32 encoding = 0;
  Kind kind = Kind::word32;
  u64 count = 0;
  u64 total = 0;  // offsets and strings only
  std::vector<u64> parameters;
  std::vector<Buffer> buffers;
  std::vector<Plan> children;

  // Known only while packing.
  u32 tiles = 0;
  std::shared_ptr<const SharedTable> shared;
  // In an open table: the node of another column that this one stands for.
  const Plan* target = nullptr;
};

// The bytes of the buffers of a whole tree, padding included.
inline u64 stored_bytes(const Plan& plan) {
  u64 bytes = 0;
  for (const Buffer& buffer : plan.buffers) bytes += align_up(buffer.size, buffer_alignment);
  for (const Plan& child : plan.children) bytes += stored_bytes(child);
  return bytes;
}

// Values [start, start + count) of a sequence. A child that has a value for each run or patch of its parent
// has the parent's tiles, with counts of its own.
struct Tile {
  u32 index = 0;
  u32 start = 0;
  u32 count = 0;
  bool last = false;
};

constexpr u32 tile_count(u64 count) { return divide_up(count, tile_size); }

constexpr Tile tile_at(u32 index, u64 count) {
  const u32 start = index * tile_size;
  return {index, start, std::min<u32>(tile_size, count - start), count - start <= tile_size};
}

}  // namespace zipflow::detail
