// What a .zf file says about itself: the schema, and each chunk's place and plans. docs/format.md has the
// bytes.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "format/plan.hpp"
#include "format/schema.hpp"

namespace zipflow::detail {

inline constexpr u64 chunk_alignment = 64;

// Of the values that are not null: an integer's 64 bits, a float's as a double, or a string's first 8 bytes
// as a big-endian number.
struct Bounds {
  u64 min = 0;
  u64 max = 0;
};

// One Arrow array of a chunk. It has the children that its field has.
struct ArrayPlan {
  u64 length = 0;
  u64 nulls = 0;
  std::optional<Bounds> bounds;
  std::optional<Plan> validity;  // present if there are nulls, except in the null type
  // Numbers, strings or a list's offsets. A wide decimal has a plan for each 64-bit word, lowest first, or
  // just one if the others only extend its sign.
  std::vector<Plan> values;
  std::vector<ArrayPlan> children;
  // For the tables of other formats, which may not count their nulls, and whose dictionaries each serve one
  // chunk.
  bool has_null_count = true;
  std::optional<Bounds> entry_bounds;
};

// A column within a row group, or a dictionary: the buffers of its plans, end to end.
struct Chunk {
  u64 offset = 0;
  u64 size = 0;
  u64 checksum = 0;
  ArrayPlan array;
  // In an open table: the other inputs that its plans read, in order. See Buffer::input.
  std::vector<u32> needs;
};

// What the plans of many chunks look up.
struct TableChunk {
  Chunk chunk;
  u64 slot = 0;  // of strings

  const Plan& plan() const { return chunk.array.values[0]; }
};

struct RowGroup {
  u64 rows = 0;
  std::vector<Chunk> columns;
};

struct Footer {
  Field schema;
  std::vector<RowGroup> row_groups;
  std::vector<Chunk> dictionaries;  // shared by all row groups
  std::vector<TableChunk> tables;
};

// Visits an array's plans in the order of their buffers.
template <class AnyArrayPlan, class Visit>
void for_each_plan(AnyArrayPlan& array, const Visit& visit) {
  if (array.validity) visit(*array.validity);
  for (auto& plan : array.values) visit(plan);
  for (auto& child : array.children) for_each_plan(child, visit);
}

// Moves the encoded buffers into one block, and fills in the chunk's size and checksum.
Bytes lay_out(Chunk& chunk);
// Adds zeros to a chunk's bytes until it has at least `size`.
void pad(Chunk& chunk, Bytes& bytes, u64 size);

Bytes write_footer(const Footer& footer);
// The chunks must exactly fill [data_start, data_end). Checks that arrays fit their fields and each other,
// but not what is inside a plan, which only its encodings know.
Footer read_footer(std::span<const u8> bytes, u64 data_start, u64 data_end);

}  // namespace zipflow::detail
