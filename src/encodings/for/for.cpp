#include <numeric>

#include "base/exact_divisor.hpp"
#include "encodings/encoding.hpp"
#include "simd/simd.hpp"

namespace zipflow::detail {
namespace {

constexpr Step step{"Frame", "encodings/for/for.cuh"};

// If it widens next to nothing, all tiles get one base. Equal values then give equal steps, which an entropy
// code needs, and tiles agree on a range, which `radix` needs.
template <class T>
std::vector<simd::Range<T>> frames_of(const Numbers<T>& input) {
  const T low = simd::tightest_range(input.values).low;
  std::vector<simd::Range<T>> ranges(input.tiles());
  u64 added_bits = 0;
  bool wraps = false;
  for (u32 index = 0; index < input.tiles(); ++index) {
    const std::span<const T> tile = input.tile(index);
    const simd::Range<T> range = ranges[index] =
        tile.empty() ? simd::Range<T>{low, low} : simd::tightest_range(tile);
    wraps |= range.high - low < range.low - low;
    added_bits += tile.size() * (std::bit_width(range.high - low) - std::bit_width(range.high - range.low));
  }
  if (!wraps && added_bits <= input.values.size() / 64) {
    for (simd::Range<T>& range : ranges) range.low = low;
  }
  return ranges;
}

template <class T>
T common_factor(const Numbers<T>& input, const Array<T>& bases) {
  T factor = 0;
  ExactDivisor<T> divisor(1);
  for (u32 index = 0; index < input.tiles(); ++index) {
    for (const T value : input.tile(index)) {
      const T distance = value - bases[index];
      if (factor == 0 ? distance == 0 : divisor.divides(distance)) continue;
      factor = std::gcd(factor, distance);
      if (factor == 1) return 1;
      divisor = ExactDivisor<T>(factor);
    }
  }
  return std::max(factor, T{1});
}

template <class Word, class T>
Plan encode_steps(const Numbers<T>& input, const Array<T>& bases, T factor, ChildEncoder& children) {
  const ExactDivisor<T> divisor(factor);
  Array<Word> steps(input.values.size());
  for (u32 index = 0; index < input.tiles(); ++index) {
    const T base = bases[index];
    Word* out = steps.data() + input.start(index);
    if (factor == 1) {
      std::ranges::transform(input.tile(index), out, [=](T value) { return value - base; });
    } else {
      std::ranges::transform(input.tile(index), out, [=](T value) { return divisor.quotient(value - base); });
    }
  }
  return children.encode(0, input.alongside(steps));
}

struct Frame {
  template <class T>
  static bool suits(const Numbers<T>&) {
    return true;
  }

  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder& children) {
    const std::vector<simd::Range<T>> ranges = frames_of(input);
    Array<T> bases(input.tiles());
    u64 widest = 0;
    for (u32 index = 0; index < input.tiles(); ++index) {
      const simd::Range<T> range = ranges[index];
      bases[index] = range.low;
      widest = std::max<u64>(widest, static_cast<T>(range.high - range.low));
    }
    const T factor = common_factor(input, bases);
    Plan plan{.parameters = {factor}};
    plan.buffers.emplace_back(to_bytes(bases));
    plan.children.push_back(widest / factor >> 32 == 0 ? encode_steps<u32>(input, bases, factor, children)
                                                       : encode_steps<T>(input, bases, factor, children));
    return plan;
  }

  static void validate(const Plan& plan, u32 tiles) {
    require_size(plan.buffers[0], tiles * word_size(plan));
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    return [steps = make_decoder<T>(plan.children[0], inputs), bases = contents<T>(plan.buffers[0], inputs),
            factor = static_cast<T>(plan.parameters[0])](Tile tile, T* out) {
      steps(tile, out);
      simd::loops<T>().scale(bases[tile.index], factor, tile.count, out);
    };
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    return graph.add({&step, lane_of(plan.kind), domain}, {plan.buffers[0], plan.parameters[0]},
                     {lower_numbers(plan.children[0], domain, graph)});
  }
};

}  // namespace

Encoding frame_encoding() {
  return number_encoding<Frame>({.id = 4,
                                 .name = "for",
                                 .rank = Rank::shift,
                                 .decode_time = 0.05,
                                 .parameters = 1,
                                 .buffers = 1,
                                 .children = {{"steps"}}});
}

}  // namespace zipflow::detail
