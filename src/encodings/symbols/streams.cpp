#include "encodings/symbols/streams.hpp"

#include <cmath>
#include <numbers>

#include "simd/simd.hpp"

namespace zipflow::detail::streams {
namespace {

// A warp's lanes must cover a tile.
constexpr u32 least_lane_values = tile_size / 32;
// A sample's entropy falls short by this many bits for each symbol that it has (Miller and Madow).
constexpr double symbol_bias = 0.5 / std::numbers::ln2;

}  // namespace

template <class T>
Coder coder_for(const Numbers<T>& input) {
  constexpr std::size_t least_values = 128;
  constexpr std::size_t most_probes = 4096;
  constexpr u32 bin_bits = 10;
  // In bits a value: what the streams' own overhead takes back.
  constexpr double least_gain = 0.1;
  // Above this share for one symbol, whole bits are too coarse.
  constexpr double dominant = 0.6;
  if (input.values.size() < least_values) return Coder::none;
  const simd::Range<T> range = simd::tightest_range(input.values);
  const T spread = range.high - range.low;
  if (spread == 0 || spread >= max_alphabet) return Coder::none;

  // Neighbours share a bin, since the probes are too few for a large alphabet.
  const u32 shift = std::bit_width(spread >> bin_bits);
  std::array<u32, 1 << bin_bits> bins{};
  const std::size_t stride = input.values.size() / most_probes | 1;
  const auto probes = static_cast<double>(divide_up(input.values.size(), stride));
  for (std::size_t i = 0; i < input.values.size(); i += stride)
    ++bins[(input.values[i] - range.low) >> shift];

  double entropy = shift + std::log2(probes);
  u32 most = 0;
  for (const u32 count : std::span(bins).first((spread >> shift) + 1)) {
    if (count != 0) entropy += (symbol_bias - count * std::log2(static_cast<float>(count))) / probes;
    most = std::max(most, count);
  }
  if (entropy + least_gain >= std::log2(static_cast<double>(spread) + 1)) return Coder::none;
  return shift == 0 && most > dominant * probes ? Coder::rans : Coder::huffman;
}

template <class T>
double extrapolate(const Plan& trial, const Numbers<T>& sample, u64 count, Prices prices) {
  const symbols::Split split = symbols::split(sample.values);
  const Counts counts = count_symbols<u16>(split.symbols, split.alphabet());
  const auto once = static_cast<double>(std::ranges::count(counts, 1));
  const auto seen = static_cast<double>(counts.size() - std::ranges::count(counts, 0));
  const double missed_bytes = (seen * symbol_bias + once) / 8;
  const auto table = static_cast<double>(trial.buffers[weights_buffer].size);
  return table + (cost(trial, prices) - table + missed_bytes) * static_cast<double>(count) /
                     static_cast<double>(trial.count);
}

u32 choose_lane_values(u32 most, double lane_bits, double time, Prices prices) {
  const auto cost_of = [&](u32 values) { return prices.of({lane_bits / 8 / values, time * values}); };
  u32 values = least_lane_values;
  while (values < most && cost_of(2 * values) < cost_of(values)) values *= 2;
  return values;
}

void validate(const Plan& plan, u32 tiles, u32 most_lane_values) {
  symbols::validate(plan);
  require_starts(plan, tiles);
  const u64 lane_values = plan.parameters[lane_values_parameter];
  require_intact(lane_values >= least_lane_values && lane_values <= most_lane_values &&
                     plan.buffers[weights_buffer].size <= max_count &&
                     plan.buffers[streams_buffer].size / sizeof(u32) <= max_count,
                 "an entropy code has impossible lanes or buffers");
}

Weights weights_of(const Plan& plan, Inputs inputs) {
  const Buffer& packed = plan.buffers[weights_buffer];
  return unpack_weights({contents<u8>(packed, inputs), packed.size},
                        plan.parameters[symbols::alphabet_parameter]);
}

template Coder coder_for(const Numbers<u32>&);
template Coder coder_for(const Numbers<u64>&);
template double extrapolate(const Plan&, const Numbers<u32>&, u64, Prices);
template double extrapolate(const Plan&, const Numbers<u64>&, u64, Prices);

}  // namespace zipflow::detail::streams
