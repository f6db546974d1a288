#include "encodings/starts.hpp"

namespace zipflow::detail {
namespace {

constexpr Step step{.name = "Lengths",
                    .header = "encodings/lengths/lengths.cuh",
                    .pattern = Pattern::grouped,
                    .shared_bytes = scan_shared_bytes + padded_tile_size * sizeof(u32),
                    .scans = true};

struct Lengths {
  static std::optional<double> estimate(const Strings&) { return 0; }

  static Plan encode(const Strings& input, ChildEncoder& children) {
    Array<u32> lengths(input.count());
    for (std::size_t i = 0; i < lengths.size(); ++i) lengths[i] = input.offsets[i + 1] - input.offsets[i];
    Plan plan;
    plan.buffers.emplace_back(offset_starts(input));
    plan.children.push_back(children.encode(0, Numbers<u32>{lengths}));
    return plan;
  }

  static void validate(const Plan& plan, u32 tiles) { require_starts(plan, tiles); }

  static void decode(const Plan& plan, Inputs inputs, RangeOutput out) {
    const TileDecoder<u32> decode_lengths = make_decoder<u32>(plan.children[0], inputs);
    for (u32 index = 0; index < tile_count(plan.count); ++index) {
      const Tile tile = tile_at(index, plan.count);
      const Range range = tile_range(plan, inputs, tile, plan.total);
      u32* ends = out.ends + tile.start;
      decode_lengths(tile, ends);
      u64 end = u64{out.base} + range.begin;
      for (u32 i = 0; i < tile.count; ++i) ends[i] = end += ends[i];
      require_intact(end == u64{out.base} + range.end, "lengths do not fill their tile");
    }
  }

  static LoweredRanges lower(const Plan& plan, std::optional<Argument>, Graph& graph) {
    const DomainId domain = graph.whole_tiles(plan.count);
    return {graph.add({&step, Lane::word64, domain}, {plan.buffers[0], plan.total},
                      {lower_numbers(plan.children[0], domain, graph)}),
            domain};
  }
};

}  // namespace

Encoding lengths_encoding() {
  return range_encoding<Lengths>(Family::offsets, {.id = 12,
                                                   .name = "lengths",
                                                   .decode_time = 0.5,
                                                   .buffers = 1,
                                                   .children = {{"lengths", Child::indices}}});
}

}  // namespace zipflow::detail
