#include "encodings/encoding.hpp"
#include "ir/memory.hpp"

namespace zipflow::detail {
namespace {

struct Plain {
  template <class T>
  static bool suits(const Numbers<T>&) {
    return true;
  }

  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder&) {
    Plan plan{.parameters = {input.width}};
    if (input.width == sizeof(T)) {
      plan.buffers.emplace_back(to_bytes(input.values));
      return plan;
    }
    Bytes bytes(input.values.size() * input.width);
    for (std::size_t i = 0; i < input.values.size(); ++i) {
      std::memcpy(&bytes[i * input.width], &input.values[i], input.width);
    }
    plan.buffers.emplace_back(std::move(bytes));
    return plan;
  }

  static void validate(const Plan& plan, u32) {
    const u64 width = plan.parameters[0];
    require_intact(std::has_single_bit(width) && width <= word_size(plan),
                   "plain values have an impossible width");
    require_size(plan.buffers[0], plan.count * width);
  }

  template <class Stored, class T>
  static TileDecoder<T> widening(const Plan& plan, Inputs inputs) {
    return [values = contents<Stored>(plan.buffers[0], inputs)](Tile tile, T* out) {
      std::copy_n(values + tile.start, tile.count, out);
    };
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    const u64 width = plan.parameters[0];
    if (width == 1) return widening<u8, T>(plan, inputs);
    if (width == 2) return widening<u16, T>(plan, inputs);
    return width == 4 ? widening<u32, T>(plan, inputs) : widening<T, T>(plan, inputs);
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    const auto width = static_cast<u32>(plan.parameters[0]);
    return graph.add({.step = &load_step, .lane = lane_of(plan.kind), .domain = domain, .constant = width},
                     {plan.buffers[0]});
  }
};

struct PlainStrings {
  static std::optional<double> estimate(const Strings& input) { return input.total(); }

  static Plan encode(const Strings& input, ChildEncoder& children) {
    Plan plan;
    plan.buffers.emplace_back(to_bytes(input.bytes));
    plan.children.push_back(children.encode(0, input));
    return plan;
  }

  static void validate(const Plan& plan, u32) { require_size(plan.buffers[0], plan.total); }

  static void decode(const Plan& plan, Inputs inputs, RangeOutput out) {
    decode_ranges(plan.children[0], inputs, out);
    std::copy_n(contents<u8>(plan.buffers[0], inputs), plan.total, out.bytes);
  }

  static LoweredRanges lower(const Plan& plan, std::optional<Argument> out, Graph& graph) {
    LoweredRanges strings = lower_ranges(plan.children[0], {}, graph);
    strings.bytes = plan.buffers[0];
    if (out) {
      graph.add(
          {.step = &copy_bytes_step, .domain = graph.whole_tiles(divide_up(plan.total, buffer_alignment))},
          {*out, plan.buffers[0], plan.total});
    }
    return strings;
  }
};

}  // namespace

Encoding plain_encoding() {
  return number_encoding<Plain>(
      {.id = 1, .name = "plain", .rank = Rank::leaf, .parameters = 1, .buffers = 1});
}

Encoding plain_strings_encoding() {
  return range_encoding<PlainStrings>(Family::strings, {.id = 13,
                                                        .name = "plain",
                                                        .rank = Rank::leaf,
                                                        .buffers = 1,
                                                        .children = {{"offsets", Child::offsets}}});
}

}  // namespace zipflow::detail
