// Where things lie in a frame (see spec.md). The host includes this file too.
#pragma once

#include "simt/types.cuh"

namespace zf::frames {

constexpr u32 magic = 0x42465a89;
constexpr u32 version = 1;
constexpr u32 max_frame_bytes = 1 << 30;
constexpr u32 max_frame_size = (1U << 31) - unit_bytes;
constexpr u32 segment_bytes = 1 << 20;
constexpr u32 max_segments = max_frame_bytes / segment_bytes;

struct alignas(unit_bytes) Header {
  u32 magic;
  u32 version;
  u64 checksum;
  u32 size;
  u32 raw;
  u64 following;
  u64 tail;
  u64 unused[3];  // with records of 32 bytes, this starts the tables on a sector
};

enum class Method : u8 { plain, packed, patched, binned, entropy };
enum Filter : u8 { runs_filter = 1, deltas_filter = 2 };

// All that decides a segment's plan.
struct alignas(4) Recipe {
  u8 width;
  Method method;
  u8 filters;
  u8 zeros;

  constexpr bool has_runs() const { return (filters & runs_filter) != 0; }
  constexpr bool has_deltas() const { return (filters & deltas_filter) != 0; }
  constexpr bool is_plan() const { return method > Method::plain && method < Method::entropy; }
  constexpr bool is_valid() const {
    return width != 0 && width <= 8 && (width & (width - 1)) == 0 && method <= Method::entropy &&
           filters <= (is_plan() ? runs_filter | deltas_filter : 0);
  }
};

constexpr Recipe plain_recipe{1, Method::plain, 0, 0};

struct alignas(unit_bytes) Record {
  Recipe recipe;
  u32 tables;
  u32 runs;
  u32 patches;
  u32 bins;
  u32 unused;
  u64 factor;
};

constexpr u32 padded(u32 bytes) { return (bytes + unit_bytes - 1) / unit_bytes * unit_bytes; }
// What the segments hold of a frame's `raw` bytes. The header has the rest.
constexpr u32 body_bytes(u32 raw) { return raw - raw % 8; }
constexpr u32 segment_count(u32 raw) { return (body_bytes(raw) + segment_bytes - 1) / segment_bytes; }
constexpr u32 bytes_in_segment(u32 raw, u32 segment) {
  return lesser(body_bytes(raw) - segment * segment_bytes, segment_bytes);
}
constexpr u32 record_offset(u32 segment) { return sizeof(Header) + segment * sizeof(Record); }
// Of a frame whose segments are all plain.
constexpr u32 plain_frame_size(u32 raw) {
  return record_offset(segment_count(raw)) + padded(body_bytes(raw)) + unit_bytes;
}

// The offsets of a bitpack node's tables.
struct PackedTables {
  u32 widths;
  u32 positions;
};

// Hands out the offsets of a segment's tables. Readers and writers ask for them in the order of spec.md.
class Tables {
 public:
  constexpr Tables(u32 offset, u32 tiles) : next_(offset), tiles_(tiles) {}

  constexpr u32 take(u32 bytes) {
    const u32 offset = next_;
    next_ += padded(bytes);
    return offset;
  }
  constexpr u32 for_each_tile(u32 bytes) { return take(tiles_ * bytes); }
  constexpr u32 starts() { return take((tiles_ + 1) * sizeof(u32)); }
  constexpr PackedTables packed() { return {for_each_tile(sizeof(u8)), for_each_tile(sizeof(u32))}; }
  constexpr u32 end() const { return next_; }

 private:
  u32 next_;
  u32 tiles_;
};

// The offsets of all the tables of a segment that is a plan. Those that it lacks are 0.
struct PlanTables {
  u32 run_starts = 0;
  PackedTables run_lengths{};
  u32 delta_bases = 0;
  u32 patch_starts = 0;
  PackedTables patch_positions{};
  PackedTables patch_values{};
  u32 bases = 0;
  u32 bin_lows = 0;
  u32 bin_widths = 0;
  u32 bin_positions = 0;
  PackedTables leaf{};  // the steps of `for`, or the codes of `bins`
  u32 end = 0;

  constexpr PlanTables(Recipe recipe, u32 offset, u32 tiles, u32 bins) {
    const u32 word = recipe.width == 8 ? 8 : 4;
    Tables tables(offset, tiles);
    if (recipe.has_runs()) {
      run_starts = tables.starts();
      run_lengths = tables.packed();
    }
    if (recipe.has_deltas()) delta_bases = tables.for_each_tile(word);
    if (recipe.method == Method::patched) {
      patch_starts = tables.starts();
      patch_positions = tables.packed();
      patch_values = tables.packed();
    }
    if (recipe.method == Method::binned) {
      bin_lows = tables.take(bins * word);
      bin_widths = tables.take(bins);
      bin_positions = tables.for_each_tile(sizeof(u32));
    } else {
      bases = tables.for_each_tile(word);
    }
    leaf = tables.packed();
    end = tables.end();
  }
};

constexpr u32 checksum_word = 1;

// A word's share of the checksum.
constexpr u64 checksum_term(u64 word, u64 index) {
  u64 mixed = word + (index + 1) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
  mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
  return index == checksum_word ? 0 : mixed ^ mixed >> 32;
}

}  // namespace zf::frames
