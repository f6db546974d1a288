#include "encodings/encoding.hpp"
#include "simd/simd.hpp"

namespace zipflow::detail {
namespace {

constexpr Step step{"Zigzag", "encodings/zigzag/zigzag.cuh"};

struct Zigzag {
  template <class T>
  static bool suits(const Numbers<T>& sample) {
    return (simd::loops<T>().any_bits(sample.values.data(), sample.values.size()) & simd::sign_bit<T>) != 0;
  }

  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder& children) {
    Array<T> folded(input.values.size());
    std::ranges::transform(input.values, folded.begin(), [](T value) { return to_zigzag(value); });
    Plan plan;
    plan.children.push_back(children.encode(0, input.alongside(folded)));
    return plan;
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    return [folded = make_decoder<T>(plan.children[0], inputs)](Tile tile, T* out) {
      folded(tile, out);
      for (u32 i = 0; i < tile.count; ++i) out[i] = out[i] >> 1 ^ (T{0} - (out[i] & 1));
    };
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    return graph.add({&step, lane_of(plan.kind), domain}, {},
                     {lower_numbers(plan.children[0], domain, graph)});
  }
};

}  // namespace

Encoding zigzag_encoding() {
  return number_encoding<Zigzag>(
      {.id = 5, .name = "zigzag", .rank = Rank::shift, .decode_time = 0.05, .children = {{"folded"}}});
}

}  // namespace zipflow::detail
