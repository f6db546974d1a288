#include <cfenv>
#include <cmath>

#include "encodings/encoding.hpp"

namespace zipflow::detail {
namespace {

constexpr Step step{"Decimal", "encodings/alp/alp.cuh"};

enum { digits_child, corrections_child };

// Doubles hold the powers of ten up to this one exactly.
constexpr u32 max_exponent = 22;

template <class T>
using Float = std::conditional_t<sizeof(T) == 4, float, double>;

double power_of_ten(u64 exponent) {
  double power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

// The caller's thread may round another way, and the format says to nearest.
class RoundToNearest {
 public:
  RoundToNearest() {
    std::feholdexcept(&saved_);
    std::fesetround(FE_TONEAREST);
  }
  ~RoundToNearest() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

template <class T>
T approximation(T digits, double power) {
  return std::bit_cast<T>(
      static_cast<Float<T>>(static_cast<double>(static_cast<std::make_signed_t<T>>(digits)) / power));
}

// `fallback` stands in for NaN, infinities and values with too many digits; their corrections do all the
// work.
template <class T>
T digits_of(T bits, double power, T fallback) {
  constexpr double limit = sizeof(T) == 4 ? 0x1p31 - 1 : 0x1p62;
  const double scaled = static_cast<double>(std::bit_cast<Float<T>>(bits)) * power;
  return std::abs(scaled) < limit ? static_cast<T>(static_cast<i64>(scaled + std::copysign(0.5, scaled)))
                                  : fallback;
}

template <class T>
u32 choose_exponent(std::span<const T> values) {
  constexpr std::size_t most_probes = 512;
  constexpr u64 patch_bits = 16;
  const std::size_t probes = std::min(values.size(), most_probes);
  u32 best = 0;
  u64 least_bits = ~u64{0};
  for (u32 exponent = 0; exponent <= max_exponent; ++exponent) {
    const double power = power_of_ten(exponent);
    u64 digit_bits = 0;
    u64 patched_bits = 0;
    u64 widest = 0;
    for (std::size_t k = 0; k < probes; ++k) {
      const T value = values[k * values.size() / probes];
      const T digits = digits_of<T>(value, power, 0);
      const u64 width = std::bit_width(to_zigzag<T>(value - approximation(digits, power)));
      digit_bits += std::bit_width(to_zigzag(digits));
      patched_bits += width == 0 ? 0 : width + patch_bits;
      widest = std::max(widest, width);
    }
    const u64 bits = digit_bits + std::min(patched_bits, widest * probes);
    if (bits < least_bits) std::tie(best, least_bits) = std::pair(exponent, bits);
  }
  return best;
}

struct Alp {
  template <class T>
  static bool suits(const Numbers<T>& sample) {
    return sample.floating;
  }

  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder& children) {
    const RoundToNearest rounding;
    const u32 exponent = choose_exponent(input.values);
    const double power = power_of_ten(exponent);
    Array<T> digits(input.values.size());
    Array<T> corrections(input.values.size());
    T previous = 0;
    for (std::size_t i = 0; i < input.values.size(); ++i) {
      digits[i] = previous = digits_of(input.values[i], power, previous);
      corrections[i] = input.values[i] - approximation(digits[i], power);
    }
    Plan plan{.parameters = {exponent}};
    plan.children.push_back(children.encode(digits_child, input.alongside(digits)));
    plan.children.push_back(children.encode(corrections_child, input.alongside(corrections)));
    return plan;
  }

  static void validate(const Plan& plan, u32) {
    require_intact(plan.parameters[0] <= max_exponent, "a decimal exponent is too large");
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    return [decode_digits = make_decoder<T>(plan.children[digits_child], inputs),
            decode_corrections = make_decoder<T>(plan.children[corrections_child], inputs),
            power = power_of_ten(plan.parameters[0])](Tile tile, T* out) {
      const RoundToNearest rounding;
      TileArray<T> digits;
      decode_digits(tile, digits.data());
      decode_corrections(tile, out);
      for (u32 i = 0; i < tile.count; ++i) out[i] += approximation(digits[i], power);
    };
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    return graph.add({&step, lane_of(plan.kind), domain},
                     {std::bit_cast<u64>(power_of_ten(plan.parameters[0]))},
                     {lower_numbers(plan.children[digits_child], domain, graph),
                      lower_numbers(plan.children[corrections_child], domain, graph)});
  }
};

}  // namespace

Encoding alp_encoding() {
  return number_encoding<Alp>({.id = 11,
                               .name = "alp",
                               .decode_time = 0.4,
                               .parameters = 1,
                               .children = {{"digits"}, {"corrections"}}});
}

}  // namespace zipflow::detail
