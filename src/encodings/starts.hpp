// Tables of where each tile starts: among runs or patches, or among bytes. They are what lets a tile decode
// alone. A table has a u32 for each tile and one for the end, and is a plan's first buffer.
#pragma once

#include "encodings/encoding.hpp"

namespace zipflow::detail {

struct Range {
  u32 begin = 0;
  u32 end = 0;

  u32 size() const { return end - begin; }
};

inline void require_starts(const Plan& plan, u32 tiles) {
  require_size(plan.buffers[0], (tiles + u64{1}) * sizeof(u32));
}

// The tile's share of [0, total).
inline Range tile_range(const Plan& plan, Inputs inputs, Tile tile, u64 total) {
  const u32* starts = contents<u32>(plan.buffers[0], inputs);
  const Range range{starts[tile.index], starts[tile.index + 1]};
  require_intact(range.begin <= range.end && range.end <= total && (tile.index != 0 || range.begin == 0) &&
                     (!tile.last || range.end == total),
                 "a tile starts out of range");
  return range;
}

// Strings whose bytes are coded in segments have a start for each. The first parameter is a segment's size.
inline u64 segment_count(const Plan& plan) { return divide_up(plan.total, plan.parameters[0]); }

// Calls decode(the segment's share of [0, stream_total), its part of `text`) for each.
template <class Decode>
void for_each_segment(const Plan& plan, Inputs inputs, u64 stream_total, u8* text, const Decode& decode) {
  const u64 segment = plan.parameters[0];
  const u64 count = segment_count(plan);
  for (u32 index = 0; index < count; ++index) {
    decode(tile_range(plan, inputs, {.index = index, .last = index + 1 == count}, stream_total),
           std::span(text + index * segment, std::min(segment, plan.total - index * segment)));
  }
}

// The runs or patches of `tile`, in a plan whose last child has a value for each.
inline Tile group_tile(const Plan& plan, Inputs inputs, Tile tile) {
  const Range groups = tile_range(plan, inputs, tile, plan.children.back().count);
  require_intact(groups.size() <= tile.count, "a tile has more runs or patches than values");
  return {tile.index, groups.begin, groups.size(), tile.last};
}

inline DomainId group_domain(const Plan& plan, DomainId domain, Graph& graph) {
  return graph.groups_of(domain, plan.children.back().count, plan.buffers[0]);
}

// The table for strings or lists in whole tiles.
inline Bytes offset_starts(const Strings& input) {
  Array<u32> starts;
  for (std::size_t row = 0; row < input.count(); row += tile_size) starts.push_back(input.offsets[row]);
  starts.push_back(input.total());
  return to_bytes(starts);
}

// Writes values_of(run)(position in the run) for runs that must fill the tile exactly.
template <class T, class ValuesOf>
void expand_runs(std::span<const u32> lengths, u32 count, T* out, const ValuesOf& values_of) {
  // Writing a fixed number of values and letting the next run overwrite some avoids a branch on each length.
  constexpr u32 burst = 8;
  u32 left = count;
  for (u32 run = 0; run < lengths.size(); ++run) {
    const u32 length = lengths[run];
    require_intact(length - 1 < left, "a run is empty or overruns its tile");
    const auto value_at = values_of(run);
    u32 done = 0;
    for (; done < length && done + burst <= left; done += burst) {
      for (u32 k = 0; k < burst; ++k) out[done + k] = value_at(done + k);
    }
    for (; done < length; ++done) out[done] = value_at(done);
    out += length;
    left -= length;
  }
  require_intact(left == 0, "runs do not fill their tile");
}

// Bounds the shared memory of Marks or Runs and of a BlockScan on the device.
inline constexpr u32 marks_shared_bytes = 1024;
inline constexpr u32 scan_shared_bytes = 512;
// Bounds the values in a SharedArray that holds a tile.
inline constexpr u32 padded_tile_size = tile_size + tile_size / 16;

}  // namespace zipflow::detail
