#include "encodings/symbols/symbols.hpp"

#include <cmath>
#include <numbers>

#include "codecs/bits.hpp"
#include "simd/simd.hpp"

namespace zipflow::detail::symbols {
namespace {

constexpr Step add_base_step{"AddBase", "encodings/symbols/symbols.cuh"};
constexpr Step add_low_bits_step{"AddLowBits", "encodings/symbols/symbols.cuh"};

constexpr u32 symbol_bits = 16;
// A warp's lanes must cover a tile.
constexpr u32 least_lane_values = tile_size / 32;

// Four tables take turns, so that a run of one symbol does not wait on its own count.
std::vector<u32> count_symbols(std::span<const u16> symbols, u32 alphabet) {
  constexpr u32 ways = 4;
  const u32 stride = alphabet <= 1024 ? alphabet : 0;
  std::vector<u32> counts(alphabet + (ways - 1) * stride);
  std::size_t i = 0;
  for (; i + ways <= symbols.size(); i += ways) {
    for (u32 way = 0; way < ways; ++way) ++counts[way * stride + symbols[i + way]];
  }
  for (; i < symbols.size(); ++i) ++counts[symbols[i]];
  for (std::size_t other = alphabet; other < counts.size(); ++other)
    counts[other % alphabet] += counts[other];
  counts.resize(alphabet);
  return counts;
}

}  // namespace

template <class T>
std::optional<Survey> survey(const Numbers<T>& input) {
  constexpr std::size_t least_values = 128;
  constexpr std::size_t most_probes = 4096;
  constexpr u32 bin_bits = 10;
  // What the streams' own overhead takes back.
  constexpr double least_gain = 0.1;
  if (input.values.size() < least_values) return std::nullopt;
  const simd::Range<T> range = simd::tightest_range(input.values);
  const T spread = range.high - range.low;
  if (spread == 0 || spread >= max_alphabet) return std::nullopt;

  // Neighbours share a bin, since the probes are too few for a large alphabet.
  const u32 shift = std::bit_width(spread >> bin_bits);
  std::array<u32, 1 << bin_bits> bins{};
  const std::size_t stride = input.values.size() / most_probes | 1;
  double probes = 0;
  for (std::size_t i = 0; i < input.values.size(); i += stride, ++probes)
    ++bins[static_cast<T>(input.values[i] - range.low) >> shift];

  Survey found{std::log2(static_cast<double>(spread) + 1), shift + std::log2(probes)};
  for (const u32 count : std::span(bins).first((spread >> shift) + 1)) {
    if (count == 0) continue;
    // The second term undoes a sample's bias (Miller and Madow).
    found.entropy += (0.5 / std::numbers::ln2 - count * std::log2(static_cast<float>(count))) / probes;
    found.commonest_share = std::max(found.commonest_share, count / probes);
  }
  if (shift != 0) found.commonest_share = 0;
  return found.entropy + least_gain < found.flat_bits ? std::optional(found) : std::nullopt;
}

template <class T>
double extrapolate(const Plan& trial, const Numbers<T>& sample, u64 count, Prices prices) {
  const std::vector<u32> counts = split(sample).counts;
  const auto once = static_cast<double>(std::ranges::count(counts, 1));
  const auto seen = static_cast<double>(counts.size() - std::ranges::count(counts, 0));
  const double missed_bytes = (seen * 0.5 / std::numbers::ln2 + once) / 8;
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

template <class T>
Split split(const Numbers<T>& input) {
  const std::span<const T> values = input.values;
  const simd::Range<T> range = simd::tightest_range(values);
  const T base = range.low;
  const T spread = range.high - base;
  const u32 shift = std::bit_width(spread >> symbol_bits);
  const u32 alphabet = (spread >> shift) + 1;

  Split parts{{.parameters = {base, shift, alphabet, 0}}, Array<u16>(values.size())};
  std::ranges::transform(values, parts.symbols.begin(),
                         [=](T value) { return static_cast<T>(value - base) >> shift; });
  parts.counts = values.empty() ? std::vector<u32>{1} : count_symbols(parts.symbols, alphabet);
  while (parts.plan.buffers.size() < buffer_count) parts.plan.buffers.emplace_back(Bytes());
  if (shift != 0) {
    Bytes low_bits(packed_bytes(values.size() * shift), 0);
    BitWriter writer(low_bits.data());
    for (const T value : values) writer.push((value - base) & low_mask(shift), shift);
    parts.plan.buffers[low_bits_buffer] = std::move(low_bits);
  }
  return parts;
}

void validate(const Plan& plan, u32 tiles, u32 most_lane_values) {
  const u64 shift = plan.parameters[shift_parameter];
  const u64 lane_values = plan.parameters[lane_values_parameter];
  require_intact(shift <= 8 * word_size(plan) - symbol_bits &&
                     plan.parameters[alphabet_parameter] - 1 < max_alphabet &&
                     lane_values >= least_lane_values && lane_values <= most_lane_values,
                 "an entropy code has impossible parameters");
  require_starts(plan, tiles);
  require_intact(
      plan.buffers[weights_buffer].size <= max_count && plan.buffers[streams_buffer].size / 4 <= max_count,
      "an entropy code's buffers are too large");
  require_size(plan.buffers[low_bits_buffer], shift == 0 ? 0 : packed_bytes(plan.count * shift));
}

Weights weights_of(const Plan& plan, Inputs inputs) {
  const Buffer& packed = plan.buffers[weights_buffer];
  return unpack_weights({contents<u8>(packed, inputs), packed.size}, plan.parameters[alphabet_parameter]);
}

template <class T>
void join(const Plan& plan, Inputs inputs, Tile tile, const u32* symbols, T* out) {
  const T base = plan.parameters[base_parameter];
  const u32 shift = plan.parameters[shift_parameter];
  for (u32 i = 0; i < tile.count; ++i) out[i] = base + (T{symbols[i]} << shift);
  if (shift == 0) return;
  const u8* low_bits = contents<u8>(plan.buffers[low_bits_buffer], inputs);
  for (u32 i = 0; i < tile.count; ++i)
    out[i] += bits_at<T>(low_bits, u64{tile.start + i} * shift) & low_mask(shift);
}

StageId lower_join(const Plan& plan, DomainId domain, StageId symbols, Graph& graph) {
  const u64 base = plan.parameters[base_parameter];
  const u64 shift = plan.parameters[shift_parameter];
  if (shift == 0) return graph.add({&add_base_step, lane_of(plan.kind), domain}, {base}, {symbols});
  return graph.add({&add_low_bits_step, lane_of(plan.kind), domain},
                   {base, shift, plan.buffers[low_bits_buffer]}, {symbols});
}

template std::optional<Survey> survey(const Numbers<u32>&);
template std::optional<Survey> survey(const Numbers<u64>&);
template double extrapolate(const Plan&, const Numbers<u32>&, u64, Prices);
template double extrapolate(const Plan&, const Numbers<u64>&, u64, Prices);
template Split split(const Numbers<u32>&);
template Split split(const Numbers<u64>&);
template void join(const Plan&, Inputs, Tile, const u32*, u32*);
template void join(const Plan&, Inputs, Tile, const u32*, u64*);

}  // namespace zipflow::detail::symbols
