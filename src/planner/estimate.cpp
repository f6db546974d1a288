#include "planner/estimate.hpp"

#include <cmath>
#include <numbers>

#include "base/interner.hpp"
#include "encodings/sequences.hpp"
#include "encodings/times/multiplier.hpp"

namespace zipflow::detail {
namespace {

// With Miller and Madow's correction for a small sample.
double sample_entropy(std::span<const u32> counts, std::size_t total) {
  const auto size = static_cast<double>(total);
  double bits = 0;
  double used = 0;
  for (const u32 count : counts) {
    if (count == 0) continue;
    bits += count * std::log2(size / count);
    ++used;
  }
  return (bits + (used - 1) / (2 * std::numbers::ln2)) / size;
}

// As a coded width and leading bits, and then plain bits, around the median and without a common factor.
double magnitude_bits(std::span<const u64> values) {
  constexpr u32 leading_bits = 6;
  std::array<i64, 31> probes{};
  for (std::size_t k = 0; k < probes.size(); ++k)
    probes[k] = static_cast<i64>(values[k * values.size() / probes.size()]);
  std::ranges::sort(probes);
  Array<u64> distances(values.size());
  std::ranges::transform(values, distances.begin(),
                         [&](u64 value) { return value - probes[probes.size() / 2]; });

  const Multiplier steps_of = Multiplier::of(distances);
  std::array<u32, 32 * 64> counts{};
  u64 plain_bits = 0;
  for (const u64 distance : distances) {
    const u64 folded = std::min(to_zigzag(steps_of(distance)), to_zigzag(distance));
    const u32 dropped = std::bit_width(folded >> leading_bits);
    ++counts[(dropped << (leading_bits - 1)) + (folded >> dropped)];
    plain_bits += dropped;
  }
  return sample_entropy(counts, values.size()) +
         static_cast<double>(plain_bits) / static_cast<double>(values.size());
}

// As ranges that are equally likely, which suits values with several peaks, such as floats.
double quantile_bits(std::span<const u64> values) {
  constexpr std::size_t ranges = 32;
  constexpr std::size_t probes_a_range = 12;
  constexpr double margin = 0.4;
  std::array<i64, ranges * probes_a_range + 1> probes{};
  if (values.size() < probes.size()) return INFINITY;
  for (std::size_t k = 0; k < probes.size(); ++k)
    probes[k] = static_cast<i64>(values[k * values.size() / probes.size()]);
  std::ranges::sort(probes);
  double bits = 0;
  for (std::size_t k = 0; k + 1 < probes.size(); k += probes_a_range)
    bits += std::log2(
        1 + static_cast<double>(static_cast<u64>(probes[k + probes_a_range]) - static_cast<u64>(probes[k])));
  return bits / ranges + std::log2(ranges) + margin;
}

double dictionary_bits(std::span<const u64> values) {
  Interner<u64> interner;
  std::vector<u32> counts(values.size() / 4 + 1);
  for (const u64 value : values) {
    const u32 code = interner.intern(value);
    if (code == counts.size()) return INFINITY;
    ++counts[code];
  }
  return sample_entropy(counts, values.size());
}

}  // namespace

double flag_bits(double probability) {
  if (probability <= 0 || probability >= 1) return 0;
  return -probability * std::log2(probability) - (1 - probability) * std::log2(1 - probability);
}

double unordered_bits(std::span<const u64> values) {
  if (values.empty()) return 0;
  const double bits = magnitude_bits(values);
  return bits < 0.25 ? bits
                     : std::min({bits, dictionary_bits(values), bits < 12 ? bits : quantile_bits(values)});
}

double estimate_bits(std::span<const u64> sample) {
  Array<u64> deltas;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    if (i % stretch_rows != 0) deltas.push_back(sample[i] - sample[i - 1]);
  }
  const double bits = unordered_bits(sample);
  return deltas.empty() ? bits : std::min(bits, magnitude_bits(deltas));
}

template <class T>
double hopeful_bits(std::span<const T> values) {
  const std::size_t spacing = std::max<std::size_t>(values.size() / 8, stretch_rows);
  Array<u64> sample;
  Interner<u64> distinct;
  for (std::size_t first = 0; first + stretch_rows <= values.size(); first += spacing) {
    for (const T value : values.subspan(first, stretch_rows)) {
      sample.push_back(static_cast<i64>(static_cast<std::make_signed_t<T>>(value)));
      distinct.intern(value);
    }
  }
  const auto size = static_cast<double>(sample.size());
  const double repeats = size - static_cast<double>(distinct.keys().size());
  return std::min(estimate_bits(sample), repeats < 4 ? INFINITY : std::log2(size * size / repeats));
}

template double hopeful_bits(std::span<const u32>);
template double hopeful_bits(std::span<const u64>);

}  // namespace zipflow::detail
