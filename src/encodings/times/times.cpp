#include "encodings/encoding.hpp"
#include "encodings/times/multiplier.hpp"

namespace zipflow::detail {
namespace {

constexpr Step step{"MultiplySource", "encodings/times/times.cuh"};

enum { source_child, quotient_child, rest_child };

struct Times {
  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder& children) {
    const SourceValues& source = children.source();
    const Multiplier multiplier_of = Multiplier::of(source.values);
    Array<T> quotients(input.values.size());
    Array<T> rest(input.values.size());
    T quotient = 0;
    for (std::size_t i = 0; i < rest.size(); ++i) {
      const u64 multiplier = multiplier_of(source.values[i]);
      const auto value = static_cast<std::make_signed_t<T>>(input.values[i]);
      quotients[i] = quotient = quotient_of(value, multiplier, quotient);
      rest[i] = input.values[i] - multiplier * quotient;
    }
    Plan plan{.parameters = {multiplier_of.shift, multiplier_of.inverse}};
    plan.children.push_back(source.plan());
    plan.children.push_back(children.encode(quotient_child, input.alongside(quotients)));
    plan.children.push_back(children.encode(rest_child, input.alongside(rest)));
    return plan;
  }

  static void validate(const Plan& plan, u32) {
    require_intact(plan.parameters[0] < 64, "a multiplier's shift is too large");
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    return [decode_source = make_decoder<u64>(plan.children[source_child], inputs),
            decode_quotients = make_decoder<T>(plan.children[quotient_child], inputs),
            rest = make_decoder<T>(plan.children[rest_child], inputs),
            multiplier_of = Multiplier{plan.parameters[0], plan.parameters[1]}](Tile tile, T* out) {
      TileArray<u64> source;
      TileArray<T> quotients;
      decode_source(tile, source.data());
      decode_quotients(tile, quotients.data());
      rest(tile, out);
      for (u32 i = 0; i < tile.count; ++i) out[i] += static_cast<T>(multiplier_of(source[i])) * quotients[i];
    };
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    return graph.add({&step, lane_of(plan.kind), domain}, {plan.parameters[0], plan.parameters[1]},
                     {lower_numbers(plan.children[source_child], domain, graph),
                      lower_numbers(plan.children[quotient_child], domain, graph),
                      lower_numbers(plan.children[rest_child], domain, graph)});
  }
};

}  // namespace

Encoding times_encoding() {
  return number_encoding<Times>({.id = 33,
                                 .name = "times",
                                 .rank = Rank::relation,
                                 .decode_time = 0.2,
                                 .parameters = 2,
                                 .children = {{"source", Child::source}, {"quotient"}, {"rest"}}});
}

}  // namespace zipflow::detail
