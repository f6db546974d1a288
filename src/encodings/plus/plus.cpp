#include "encodings/encoding.hpp"

namespace zipflow::detail {
namespace {

constexpr Step step{"AddSource", "encodings/plus/plus.cuh"};

enum { source_child, rest_child };

template <int Sign>
struct AddSource {
  static constexpr auto sign = static_cast<u64>(Sign);

  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder& children) {
    const SourceValues& source = children.source();
    Array<T> rest(input.values.size());
    for (std::size_t i = 0; i < rest.size(); ++i) rest[i] = input.values[i] - sign * source.values[i];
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
      for (u32 i = 0; i < tile.count; ++i) out[i] += sign * source[i];
    };
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    return graph.add({&step, lane_of(plan.kind), domain}, {sign},
                     {lower_numbers(plan.children[source_child], domain, graph),
                      lower_numbers(plan.children[rest_child], domain, graph)});
  }

  static Encoding named(u32 id, std::string_view name) {
    return number_encoding<AddSource>({.id = id,
                                       .name = name,
                                       .rank = Rank::relation,
                                       .decode_time = 0.1,
                                       .children = {{"source", Child::source}, {"rest"}}});
  }
};

}  // namespace

Encoding plus_encoding() { return AddSource<1>::named(31, "plus"); }
Encoding minus_encoding() { return AddSource<-1>::named(32, "minus"); }

}  // namespace zipflow::detail
