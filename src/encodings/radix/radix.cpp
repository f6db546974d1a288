#include "codecs/bits.hpp"
#include "encodings/symbols/symbols.hpp"
#include "simd/simd.hpp"

namespace zipflow::detail {
namespace {

constexpr Step step{"Digits", "encodings/radix/radix.cuh"};

enum { digits_parameter = symbols::parameter_count, parameter_count };

constexpr u32 max_digits = 16;
// In bits a value: what bitpack must waste before the extra arithmetic, or reading low bits apart, can pay.
constexpr double least_gain = 0.05;

// `digits` symbols in a field of `width` bits.
struct Grouping {
  u32 digits = 0;
  u64 combinations = 1;

  Grouping(u64 alphabet, u32 count) : digits(count) {
    while (count-- > 0 && fits()) combinations *= alphabet;
  }

  bool fits() const { return combinations <= u64{1} << 32; }
  u32 width() const { return std::max<u32>(std::bit_width(combinations - 1), 1); }
  double bits() const { return static_cast<double>(width()) / digits; }
};

Grouping best_grouping(u64 alphabet) {
  Grouping best(alphabet, 1);
  for (u32 digits = 2; digits <= max_digits; ++digits) {
    const Grouping other(alphabet, digits);
    if (!other.fits()) break;
    if (other.bits() < best.bits()) best = other;
  }
  return best;
}

double bits_with(u64 spread, u32 shift) { return shift + best_grouping((spread >> shift) + 1).bits(); }

// Few large symbols fill a field badly, so it can pay to keep their low bits apart.
u32 best_shift(u64 spread) {
  u32 best = symbols::least_shift(spread);
  double least_bits = bits_with(spread, best) - (best == 0 ? least_gain : 0);
  for (u32 shift = best + 1; spread >> shift > 1; ++shift) {
    const double bits = bits_with(spread, shift);
    if (bits < least_bits) std::tie(best, least_bits) = std::pair(shift, bits);
  }
  return best;
}

Grouping grouping_of(const Plan& plan) {
  return {plan.parameters[symbols::alphabet_parameter], static_cast<u32>(plan.parameters[digits_parameter])};
}

struct Radix {
  // The range must be well short of a power of two, and a tile must span most of it.
  template <class T>
  static bool suits(const Numbers<T>& input) {
    const auto spread_of = [](std::span<const T> values) -> T {
      const simd::Range<T> range = simd::tightest_range(values);
      return range.high - range.low;
    };
    if (input.values.size() < tile_size) return false;
    const T spread = spread_of(input.values);
    return bits_with(spread, best_shift(spread)) + least_gain <
           std::bit_width(spread_of(input.values.subspan((input.values.size() - tile_size) / 2, tile_size)));
  }

  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder&) {
    symbols::Split split = symbols::split(input.values, best_shift);
    const u32 alphabet = split.alphabet();
    const Grouping grouping = best_grouping(alphabet);
    const u32 width = grouping.width();
    const u64 fields = divide_up(input.values.size(), grouping.digits);
    const u64 padding = fields * grouping.digits - input.values.size();
    std::fill_n(split.symbols.extend(padding), padding, 0);

    Bytes bits(packed_bytes(fields * width), 0);
    BitWriter writer(bits.data());
    for (const u16* symbol = split.symbols.begin(); symbol != split.symbols.end();) {
      u64 number = 0;
      for (u32 digit = 0; digit < grouping.digits; ++digit) number = number * alphabet + *symbol++;
      writer.push(((number << width) + grouping.combinations - 1) / grouping.combinations, width);
    }
    split.plan.parameters.push_back(grouping.digits);
    split.add_buffer(std::move(bits));
    return std::move(split.plan);
  }

  static void validate(const Plan& plan, u32) {
    symbols::validate(plan);
    const u64 digits = plan.parameters[digits_parameter];
    require_intact(digits - 1 < max_digits && grouping_of(plan).fits(), "too many digits share a field");
    require_size(plan.buffers[0], packed_bytes(divide_up(plan.count, digits) * grouping_of(plan).width()));
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    return [&plan, inputs, grouping = grouping_of(plan)](Tile tile, T* out) {
      if (tile.count == 0) return;
      const u8* bits = contents<u8>(plan.buffers[0], inputs);
      const u32 width = grouping.width();
      const u32 skipped = tile.start % grouping.digits;
      const u32 fields = divide_up(skipped + tile.count, grouping.digits);
      std::array<u32, tile_size> fractions;
      u64 position = u64{tile.start / grouping.digits} * width;
      for (u32 field = 0; field < fields; ++field, position += width)
        fractions[field] = bits_at<u32>(bits, position) << (32 - width);
      std::array<u32, tile_size + 2 * max_digits + simd::digits_overrun> digits;
      simd::take_digits({fractions.data(), fields}, plan.parameters[symbols::alphabet_parameter],
                        grouping.digits, digits.data());
      symbols::join(plan, inputs, tile, digits.data() + skipped, out);
    };
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    const Grouping grouping = grouping_of(plan);
    const StageId digits =
        graph.add({&step, Lane::word32, domain},
                  {plan.buffers[0], plan.parameters[symbols::alphabet_parameter], grouping.digits,
                   grouping.width(), divide_up(u64{1} << 32, grouping.digits) - 1});
    return symbols::lower_join(plan, domain, digits, graph);
  }
};

}  // namespace

Encoding radix_encoding() {
  return number_encoding<Radix>({.id = 20,
                                 .name = "radix",
                                 .rank = Rank::leaf,
                                 .decode_time = 0.3,
                                 .parameters = parameter_count,
                                 .buffers = 2});
}

}  // namespace zipflow::detail
