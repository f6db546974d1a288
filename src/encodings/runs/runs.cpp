// Encodings that follow the runs of equal values in their source. A tile starts a new run.
#include "encodings/starts.hpp"

namespace zipflow::detail {
namespace {

constexpr std::string_view header = "encodings/runs/runs.cuh";
constexpr Step bases_step{"AddRunBase", header, Pattern::grouped, false, marks_shared_bytes};
constexpr Step position_step{"AddPosition", header, Pattern::grouped, false,
                             marks_shared_bytes + tile_size * sizeof(u16)};

enum { source_child, rest_child, bases_child };

// Calls visit(i, position) with each value's position in its run.
template <class Visit>
void for_each_position(const u64* source, std::size_t count, const Visit& visit) {
  u32 position = 0;
  for (std::size_t i = 0; i < count; ++i) {
    position = i % tile_size == 0 ? 0 : (position + 1) * (source[i] == source[i - 1] ? 1 : 0);
    visit(i, position);
  }
}

struct RunBases {
  // A run's base is its least value, so the rest is never negative and often zero.
  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder& children) {
    const SourceValues& source = children.source();
    const std::span<const T> values = input.values;
    Array<u32> starts;
    Array<T> bases;
    Array<T> rest(values.size());
    for (std::size_t begin = 0, end = 0; begin < values.size(); begin = end) {
      if (begin % tile_size == 0) starts.push_back(bases.size());
      std::make_signed_t<T> least = values[end++];
      for (; end < values.size() && end % tile_size != 0 && source.values[end] == source.values[begin]; ++end)
        least = std::min<std::make_signed_t<T>>(least, values[end]);
      bases.push_back(least);
      for (std::size_t i = begin; i < end; ++i) rest[i] = values[i] - static_cast<T>(least);
    }
    starts.push_back(bases.size());
    Plan plan;
    plan.buffers.emplace_back(to_bytes(starts));
    plan.children.push_back(source.plan());
    plan.children.push_back(children.encode(rest_child, input.alongside(rest)));
    plan.children.push_back(children.encode(bases_child, Numbers<T>{bases, starts, input.floating}));
    return plan;
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    return [&plan, inputs, decode_source = make_decoder<u64>(plan.children[source_child], inputs),
            rest = make_decoder<T>(plan.children[rest_child], inputs),
            decode_bases = make_decoder<T>(plan.children[bases_child], inputs)](Tile tile, T* out) {
      const Tile runs = group_tile(plan, inputs, tile);
      TileArray<u64> source;
      TileArray<T> bases;
      decode_source(tile, source.data());
      decode_bases(runs, bases.data());
      rest(tile, out);
      u32 begun = 0;
      for (u32 i = 0; i < tile.count; ++i) {
        begun += i == 0 || source[i] != source[i - 1] ? 1 : 0;
        out[i] += bases[begun - 1];
      }
      require_intact(begun == runs.count, "the bases do not match their source's runs");
    };
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    const DomainId runs = group_domain(plan, domain, graph);
    return graph.add({&bases_step, lane_of(plan.kind), domain, runs}, {},
                     {lower_numbers(plan.children[source_child], domain, graph),
                      lower_numbers(plan.children[rest_child], domain, graph),
                      lower_numbers(plan.children[bases_child], runs, graph)});
  }
};

struct Position {
  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder& children) {
    const SourceValues& source = children.source();
    Array<T> rest(input.values.size());
    for_each_position(source.values.data(), rest.size(),
                      [&](std::size_t i, u32 position) { rest[i] = input.values[i] - position; });
    Plan plan;
    plan.children.push_back(source.plan());
    plan.children.push_back(children.encode(rest_child, input.alongside(rest)));
    return plan;
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    return [decode_source = make_decoder<u64>(plan.children[source_child], inputs),
            rest = make_decoder<T>(plan.children[rest_child], inputs)](Tile tile, T* out) {
      TileArray<u64> source;
      decode_source(tile, source.data());
      rest(tile, out);
      for_each_position(source.data(), tile.count, [&](std::size_t i, u32 position) { out[i] += position; });
    };
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    return graph.add({&position_step, lane_of(plan.kind), domain}, {},
                     {lower_numbers(plan.children[source_child], domain, graph),
                      lower_numbers(plan.children[rest_child], domain, graph)});
  }
};

}  // namespace

Encoding runs_encoding() {
  return number_encoding<RunBases>(
      {.id = 34,
       .name = "runs",
       .rank = Rank::relation,
       .decode_time = 3,
       .buffers = 1,
       .children = {{"source", Child::source}, {"rest"}, {"bases", Child::values, Child::groups}}});
}

Encoding position_encoding() {
  return number_encoding<Position>({.id = 35,
                                    .name = "position",
                                    .rank = Rank::relation,
                                    .decode_time = 3,
                                    .children = {{"source", Child::source}, {"rest"}}});
}

}  // namespace zipflow::detail
