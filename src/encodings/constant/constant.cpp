#include "encodings/encoding.hpp"

namespace zipflow::detail {
namespace {

constexpr Step step{.name = "Constant", .header = "encodings/constant/constant.cuh", .trivial = true};

struct Constant {
  template <class T>
  static bool suits(const Numbers<T>& input) {
    return std::ranges::adjacent_find(input.values, std::not_equal_to()) == input.values.end();
  }

  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder&) {
    if (!suits(input))
      fail(ErrorCode::invalid_argument, "the plan asks for 'constant' where the values differ");
    return {.parameters = {input.values.empty() ? 0 : input.values[0]}};
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs) {
    return [value = static_cast<T>(plan.parameters[0])](Tile tile, T* out) {
      std::fill_n(out, tile.count, value);
    };
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    return graph.add({&step, lane_of(plan.kind), domain}, {plan.parameters[0]});
  }
};

}  // namespace

Encoding constant_encoding() {
  return number_encoding<Constant>({.id = 2, .name = "constant", .rank = Rank::leaf, .parameters = 1});
}

}  // namespace zipflow::detail
