// A block decodes a tile at a time. This is what it knows: its arguments, its tiles, and whether the data
// has proved damaged.
//
// A step is a struct whose `make` returns a function from an index within the tile to a value. That function
// may be called for any index below the tile's count, in any order, but only while `stop` has not returned
// true.
#pragma once

#include "simt/simt.cuh"

namespace zf {

// A kernel's source defines `block_threads` and `scan_values`, its schedule, before it includes anything.
constexpr u32 block_warps = block_threads / warp_size;
constexpr u32 tile_size = 2048;

struct Tile {
  u32 index;
  u32 start;
  u32 count;
  bool last;
};

// A number or an address, whichever the step's parameter is.
struct Argument {
  u64 value;

  template <class T>
  ZF_INLINE operator T*() const {
    return reinterpret_cast<T*>(value);
  }
  ZF_INLINE operator u32() const { return static_cast<u32>(value); }
  ZF_INLINE operator u64() const { return value; }
};

// Part of a sequence. As a value of the IR, `begin` is the low half of a 64-bit word.
struct Range {
  u32 begin;
  u32 end;

  ZF_INLINE static Range of(u64 word) { return {static_cast<u32>(word), static_cast<u32>(word >> 32)}; }
  ZF_INLINE u64 word() const { return begin | u64{end} << 32; }
  ZF_INLINE u32 size() const { return end - begin; }
};

class Block {
 public:
  // Each row of the grid decodes one chunk, and has a row of arguments: a tag, then `arguments` more.
  ZF_INLINE Block(const u64* table, u32 arguments, u32* status)
      : row_(table + block_row() * (arguments + 1)), status_(status) {}

  // For a kernel with no rows of arguments. Its tag is 1.
  ZF_INLINE explicit Block(u32* status) : row_(nullptr), status_(status) {}

  ZF_INLINE Argument operator[](u32 index) const { return {load(row_ + 1 + index)}; }

  // For a check that has the same result in every thread.
  ZF_INLINE void require(bool holds) { failed_ |= !holds; }
  ZF_INLINE bool failed() const { return failed_; }
  // For a check that one thread makes, after which it must carry on safely.
  ZF_INLINE bool check(bool holds) {
    suspect_ |= !holds;
    return holds;
  }

  ZF_INLINE void finish() const {
    if (failed_ || suspect_) *status_ = row_ == nullptr ? 1 : static_cast<u32>(load(row_));
  }
  ZF_INLINE bool stop() const {
    if (failed_) finish();
    return failed_;
  }

  // Has no values if it is past the end of its chunk.
  ZF_INLINE static Tile whole_tile(u32 index, u32 count) {
    const u32 start = index * tile_size;
    const u32 left = start < count ? count - start : 0;
    return {index, start, lesser(left, tile_size), left <= tile_size};
  }

  // The tile's share of [0, total), from a table of where each tile starts.
  ZF_INLINE Range range(Tile tile, const u32* starts, u32 total) {
    const u32 begin = load(starts + tile.index);
    const u32 end = load(starts + tile.index + 1);
    require(begin <= end && end <= total && (tile.index != 0 || begin == 0) && (!tile.last || end == total));
    return {begin, end};
  }

  // The runs or patches of `parent`.
  ZF_INLINE Tile group_tile(Tile parent, u32 total, const u32* starts) {
    const Range groups = range(parent, starts, total);
    require(groups.size() <= parent.count);
    return {parent.index, groups.begin, failed_ ? 0 : groups.size(), parent.last};
  }

 private:
  const u64* row_;
  u32* status_;
  bool failed_ = false;
  bool suspect_ = false;
};

}  // namespace zf
