#include "encodings/starts.hpp"

namespace zipflow::detail {
namespace {

constexpr Step step{.name = "Repeat",
                    .header = "encodings/rle/rle.cuh",
                    .pattern = Pattern::grouped,
                    .shared_bytes = marks_shared_bytes,
                    .scans = true};

enum { values_child, lengths_child };

struct Rle {
  template <class T>
  static bool suits(const Numbers<T>& sample) {
    std::size_t repeats = 0;
    for (std::size_t i = 1; i < sample.values.size(); ++i)
      repeats += sample.values[i] == sample.values[i - 1];
    return 4 * repeats > sample.values.size();
  }

  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder& children) {
    Array<u32> starts(1, 0);
    Array<T> values;
    Array<u32> lengths;
    for (u32 index = 0; index < input.tiles(); ++index) {
      const std::span<const T> tile = input.tile(index);
      // Every position is written and only the ends are kept, so short runs cost no branch.
      TileArray<u32> ends;
      u32 runs = 0;
      for (u32 i = 1; i < tile.size(); ++i) {
        ends[runs] = i;
        runs += tile[i] != tile[i - 1];
      }
      if (!tile.empty()) ends[runs++] = tile.size();
      for (u32 run = 0, begin = 0; run < runs; begin = ends[run++]) {
        values.push_back(tile[begin]);
        lengths.push_back(ends[run] - begin);
      }
      starts.push_back(values.size());
    }
    Plan plan;
    plan.buffers.emplace_back(to_bytes(starts));
    plan.children.push_back(children.encode(values_child, Numbers<T>{values, starts, input.floating}));
    plan.children.push_back(children.encode(lengths_child, Numbers<u32>{lengths, starts}));
    return plan;
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    return [&plan, inputs, decode_values = make_decoder<T>(plan.children[values_child], inputs),
            decode_lengths = make_decoder<u32>(plan.children[lengths_child], inputs)](Tile tile, T* out) {
      const Tile runs = group_tile(plan, inputs, tile);
      TileArray<T> values;
      TileArray<u32> lengths;
      decode_values(runs, values.data());
      decode_lengths(runs, lengths.data());
      expand_runs({lengths.data(), runs.count}, tile.count, out,
                  [&](u32 run) { return [value = values[run]](u32) { return value; }; });
    };
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    const DomainId runs = group_domain(plan, domain, graph);
    return graph.add({&step, lane_of(plan.kind), domain, runs}, {},
                     {lower_numbers(plan.children[values_child], runs, graph),
                      lower_numbers(plan.children[lengths_child], runs, graph)});
  }
};

}  // namespace

Encoding rle_encoding() {
  return number_encoding<Rle>(
      {.id = 8,
       .name = "rle",
       .decode_time = 0.5,
       .buffers = 1,
       .children = {{"values", Child::values, Child::groups}, {"lengths", Child::indices, Child::groups}}});
}

}  // namespace zipflow::detail
