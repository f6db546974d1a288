#include "encodings/starts.hpp"

namespace zipflow::detail {
namespace {

constexpr Step step{.name = "Ramp",
                    .header = "encodings/ramp/ramp.cuh",
                    .pattern = Pattern::grouped,
                    .shared_bytes = marks_shared_bytes,
                    .shared_lanes = tile_size,
                    .scans = true};

enum { starts_child, strides_child, counts_child };

// The difference between neighbours that more than half of the first values have, if there is one.
template <class T>
std::optional<T> usual_stride(std::span<const T> values) {
  values = values.first(std::min<std::size_t>(values.size(), 8 * tile_size));
  T candidate = 0;
  std::size_t lead = 0;
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (lead == 0) candidate = values[i] - values[i - 1];
    lead += values[i] - values[i - 1] == candidate ? 1 : -1;
  }
  std::size_t votes = 0;
  for (std::size_t i = 1; i < values.size(); ++i) votes += values[i] - values[i - 1] == candidate;
  return 2 * votes > values.size() ? std::optional(candidate) : std::nullopt;
}

template <class T>
u32 run_length(std::span<const T> values, T stride) {
  u32 length = 1;
  while (length < values.size() && values[length] - values[length - 1] == stride) ++length;
  return length;
}

struct Ramp {
  template <class T>
  static bool suits(const Numbers<T>& sample) {
    const std::span<const T> values = sample.values;
    std::size_t in_line = 0;
    for (std::size_t i = 2; i < values.size(); ++i) {
      in_line += (values[i] != values[i - 1]) & (values[i] - values[i - 1] == values[i - 1] - values[i - 2]);
    }
    return 4 * in_line > values.size();
  }

  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder& children) {
    // Where one stride is usual, another must earn its place with a long run, so that strides stay cheap.
    const std::optional<T> usual = usual_stride(input.values);
    const u32 shortest_unusual = usual ? 16 : 3;

    Array<u32> tile_starts(1, 0);
    Array<T> starts;
    Array<T> strides;
    Array<u32> counts;
    for (u32 index = 0; index < input.tiles(); ++index) {
      for (std::span<const T> rest = input.tile(index); !rest.empty(); rest = rest.subspan(counts.back())) {
        T stride = rest.size() > 1 ? rest[1] - rest[0] : 0;
        u32 count = run_length(rest, stride);
        if (stride != usual && count < shortest_unusual) {
          stride = usual.value_or(0);
          count = 1;
        }
        starts.push_back(rest[0]);
        strides.push_back(stride);
        counts.push_back(count);
      }
      tile_starts.push_back(starts.size());
    }
    Plan plan;
    plan.buffers.emplace_back(to_bytes(tile_starts));
    plan.children.push_back(children.encode(starts_child, Numbers<T>{starts, tile_starts}));
    plan.children.push_back(children.encode(strides_child, Numbers<T>{strides, tile_starts}));
    plan.children.push_back(children.encode(counts_child, Numbers<u32>{counts, tile_starts}));
    return plan;
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    return [&plan, inputs, decode_starts = make_decoder<T>(plan.children[starts_child], inputs),
            decode_strides = make_decoder<T>(plan.children[strides_child], inputs),
            decode_counts = make_decoder<u32>(plan.children[counts_child], inputs)](Tile tile, T* out) {
      const Tile runs = group_tile(plan, inputs, tile);
      TileArray<T> starts;
      TileArray<T> strides;
      TileArray<u32> counts;
      decode_starts(runs, starts.data());
      decode_strides(runs, strides.data());
      decode_counts(runs, counts.data());
      expand_runs({counts.data(), runs.count}, tile.count, out, [&](u32 run) {
        return
            [start = starts[run], stride = strides[run]](u32 position) { return start + stride * position; };
      });
    };
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    const DomainId runs = group_domain(plan, domain, graph);
    return graph.add({&step, lane_of(plan.kind), domain, runs}, {},
                     {lower_numbers(plan.children[starts_child], runs, graph),
                      lower_numbers(plan.children[strides_child], runs, graph),
                      lower_numbers(plan.children[counts_child], runs, graph)});
  }
};

}  // namespace

Encoding ramp_encoding() {
  return number_encoding<Ramp>({.id = 9,
                                .name = "ramp",
                                .decode_time = 1.2,
                                .buffers = 1,
                                .children = {{"starts", Child::values, Child::groups},
                                             {"strides", Child::values, Child::groups},
                                             {"counts", Child::indices, Child::groups}}});
}

}  // namespace zipflow::detail
