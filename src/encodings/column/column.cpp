// A column that the load writes anyway is read from its output. Any other is decoded again, inside whatever
// refers to it, so that a load needs nothing of it but its packed bytes.
#include "encodings/column/column.hpp"

#include "encodings/encoding.hpp"

namespace zipflow::detail {
namespace {

constexpr std::string_view header = "encodings/column/column.cuh";
constexpr Step step{.name = "Extend", .header = header};
constexpr Step read_step{.name = "ReadColumn", .header = header, .trivial = true};

Extension extension_of(const Plan& plan) { return {plan.parameters[2], plan.parameters[3]}; }

// The output holds only the root's values, and only as many bytes as their type has.
bool can_read(const Plan& plan, DecodedColumn column) {
  return column.values != nullptr && plan.parameters[1] == 0 &&
         std::bit_width(extension_of(plan).mask) <= 8 * column.width;
}

template <class Word, u32 Stride = 1>
TileDecoder<u64> reader(const u8* values, Extension extend) {
  return [=](Tile tile, u64* out) {
    for (u32 i = 0; i < tile.count; ++i)
      out[i] = extend(load_at<Word>(values, (u64{tile.start} + i) * Stride));
  };
}

TileDecoder<u64> decoder(const Plan& plan, Inputs inputs) {
  const Extension extend = extension_of(plan);
  const DecodedColumn column = std::ranges::find(inputs, plan.parameters[0], &Input::id)->decoded;
  if (can_read(plan, column)) {
    constexpr std::array readers{reader<u8>,  reader<u16>,    reader<u32>,
                                 reader<u64>, reader<u64, 2>, reader<u64, 4>};
    return readers[std::countr_zero(column.width)](column.values, extend);
  }
  return [extend, words = make_decoder<u64>(*plan.target, inputs)](Tile tile, u64* out) {
    words(tile, out);
    std::transform(out, out + tile.count, out, extend);
  };
}

StageId lower_words(const Plan& plan, DomainId domain, Graph& graph) {
  for (const auto& [input, column] : graph.decoded_columns) {
    if (input != plan.parameters[0] || !can_read(plan, column)) continue;
    Argument values(column.values);
    values.base = Argument::Base::decoded;
    values.input = input;
    return graph.add({.step = &read_step, .lane = Lane::word64, .domain = domain, .constant = column.width},
                     {values});
  }
  return lower_numbers(*plan.target, domain, graph);
}

StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
  const Extension extend = extension_of(plan);
  return graph.add({&step, Lane::word64, domain}, {extend.mask, extend.sign},
                   {lower_words(plan, domain, graph)});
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
