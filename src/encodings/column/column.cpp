// The other column is decoded again, inside whatever refers to it. So a load needs only its packed bytes, and
// no column waits for another.
#include "encodings/column/column.hpp"

#include "encodings/encoding.hpp"

namespace zipflow::detail {
namespace {

constexpr Step step{"Extend", "encodings/column/column.cuh"};

Extension extension_of(const Plan& plan) { return {plan.parameters[2], plan.parameters[3]}; }

TileDecoder<u64> decoder(const Plan& plan, Inputs inputs) {
  return [words = make_decoder<u64>(*plan.target, inputs), extend = extension_of(plan)](Tile tile, u64* out) {
    words(tile, out);
    if (extend.mask != ~u64{0} || extend.sign != 0) std::transform(out, out + tile.count, out, extend);
  };
}

StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
  const StageId words = lower_numbers(*plan.target, domain, graph);
  const Extension extend = extension_of(plan);
  return graph.add({&step, Lane::word64, domain}, {extend.mask, extend.sign}, {words});
}

}  // namespace

Encoding column_encoding() {
  return {{.id = column_id, .name = "column", .rank = Rank::link, .parameters = 4},
          Family::numbers,
          nullptr,
          {{}, {.decoder = decoder}},
          lower};
}

}  // namespace zipflow::detail
