// Picks a segment's recipe on the CPU. It filters a few whole tiles as each recipe would, and estimates what
// each method then takes. It encodes nothing, and so costs a small part of what encoding does.
#include <cmath>

#include "codecs/rans/rans.hpp"
#include "encodings/bins/partition.hpp"
#include "frames/entropy/layout.cuh"
#include "frames/segment.hpp"
#include "frames/segment_plan.hpp"
#include "simd/simd.hpp"

namespace zipflow::detail {
namespace {

using frames::Method;

constexpr u32 sampled_tiles = 3;
// A recipe must save this many bits a value more than a faster one, by method, and for each filter.
constexpr std::array<double, 5> method_tolls{0, 0.02, 0.25, 0.6, 0.3};
constexpr double filter_toll = 0.1;
// Less of a saving than this is not worth any time.
constexpr double least_saving = 1.0 / 32;

// Some tiles of a segment, after the filters.
template <class T>
struct TileSample {
  Array<T> values;
  Array<u32> starts{1, 0};
  double length_bits = 0;  // of all their runs

  Numbers<T> numbers() const { return {values, starts}; }
  void add(std::span<const T> tile) {
    values.append(tile);
    starts.push_back(values.size());
  }
};

template <class T>
TileSample<T> runs_in(const TileSample<T>& sample) {
  TileSample<T> runs;
  for (u32 index = 0; index < sample.numbers().tiles(); ++index) {
    const std::span<const T> tile = sample.numbers().tile(index);
    std::array<T, tile_size + 1> heads{tile[0]};
    u32 count = 1;
    u32 length = 1;
    u32 longest = 1;
    for (std::size_t i = 1; i < tile.size(); ++i) {
      const u32 repeats = tile[i] == tile[i - 1] ? 1 : 0;
      heads[count] = tile[i];
      count += 1 - repeats;
      length = length * repeats + 1;
      longest = std::max(longest, length);
    }
    runs.add({heads.data(), count});
    runs.length_bits += count * std::bit_width(longest);
  }
  return runs;
}

template <class T>
TileSample<T> deltas_in(const TileSample<T>& sample) {
  TileSample<T> deltas{.length_bits = sample.length_bits};
  for (u32 index = 0; index < sample.numbers().tiles(); ++index) {
    const std::span<const T> tile = sample.numbers().tile(index);
    TileArray<T> steps;
    for (std::size_t i = 1; i < tile.size(); ++i) steps[i] = tile[i] - tile[i - 1];
    steps[0] = tile.size() > 1 ? steps[1] : 0;
    deltas.add({steps.data(), tile.size()});
  }
  return deltas;
}

template <class T>
u32 spread_bits(std::span<const T> tile) {
  const simd::Range<T> range = simd::tightest_range(tile);
  return std::bit_width(static_cast<T>(range.high - range.low));
}

// Of a value, if the least and the greatest become patches. Those that no probe met are taken to be half a
// probe's worth.
template <class T>
double patched_bits(std::span<const T> tile) {
  constexpr std::size_t most_probes = 32;
  const std::size_t count = std::min(tile.size(), most_probes);
  std::array<T, most_probes> probes;
  for (std::size_t k = 0; k < count; ++k)
    probes[k] = tile[k * tile.size() / count + k * k % (tile.size() / count)] ^ simd::sign_bit<T>;
  std::sort(probes.begin(), probes.begin() + count);
  const double patch_bits =
      std::bit_width(tile_size - 1) + std::bit_width(simd::loops<T>().any_bits(tile.data(), tile.size()));
  double least = patch_bits;
  for (std::size_t dropped = 0; dropped <= count / 4; ++dropped) {
    for (std::size_t first = 0; first <= dropped; ++first) {
      const u32 width = std::bit_width(static_cast<T>(probes[first + count - dropped - 1] - probes[first]));
      least = std::min(least, width + (dropped + 0.5) * patch_bits / count);
    }
  }
  return least;
}

// Keeps the best of the recipes that it is shown.
class Forecaster {
 public:
  explicit Forecaster(std::span<const u8> raw)
      : raw_(raw),
        best_{frames::plain_recipe, frames::padded(raw.size())},
        least_score_(raw.size() * (1 - least_saving)) {}

  frames::Forecast best() const { return best_; }

  template <class Element>
  void try_width() {
    const u32 elements = raw_.size() / sizeof(Element);
    const u32 tiles = tile_count(elements);
    const u32 taken = std::min(tiles, sampled_tiles);
    TileSample<WordFor<Element>> sample;
    for (u32 k = 0; k < taken; ++k) {
      const Tile tile = tile_at((2 * k + 1) * tiles / (2 * taken), elements);
      sample.add(
          widen_elements<Element>(raw_.subspan(tile.start * sizeof(Element), tile.count * sizeof(Element))));
    }
    scale_ = static_cast<double>(elements) / sample.values.size();
    try_filtered(sample, {sizeof(Element)});
    const auto runs = runs_in(sample);
    if (4 * runs.values.size() < 3 * sample.values.size())
      try_filtered(runs, {.width = sizeof(Element), .filters = frames::runs_filter});
    try_entropy<Element>(sample.values);
  }

 private:
  void offer(frames::Recipe recipe, double bytes, double values) {
    const double toll = method_tolls[static_cast<u32>(recipe.method)] * values +
                        filter_toll * std::popcount(recipe.filters) * raw_.size() / recipe.width;
    if (bytes + toll / 8 >= least_score_) return;
    least_score_ = bytes + toll / 8;
    best_ = {recipe, static_cast<u32>(bytes)};
  }

  template <class T>
  void try_filtered(const TileSample<T>& sample, frames::Recipe recipe) {
    try_methods(sample, recipe);
    recipe.filters |= frames::deltas_filter;
    try_methods(deltas_in(sample), recipe);
  }

  template <class T>
  void try_methods(const TileSample<T>& sample, frames::Recipe recipe) {
    constexpr std::size_t bin_probes = 256;
    // What packed codes take beyond their entropy, and how many bins there are, as a rule.
    constexpr double code_waste = 1.5;
    constexpr u32 usual_bins = 16;
    const auto offer_plan = [&](Method method, double bits) {
      recipe.method = method;
      const u32 tables =
          frames::PlanTables(recipe, 0, tile_count(raw_.size() / recipe.width), usual_bins).end;
      offer(recipe, tables + (bits + sample.length_bits) * scale_ / 8, sample.values.size() * scale_);
    };
    const u32 zeros = common_zeros<T>(sample.values);
    double packed = 0;
    double patched = 0;
    for (u32 index = 0; index < sample.numbers().tiles(); ++index) {
      const std::span<const T> tile = sample.numbers().tile(index);
      packed += tile.size() * std::max<double>(0, static_cast<double>(spread_bits(tile)) - zeros);
      patched += tile.size() * std::max<double>(0, patched_bits(tile) - zeros);
    }
    offer_plan(Method::packed, packed);
    offer_plan(Method::patched, patched);
    offer_plan(Method::binned,
               sample.values.size() * (partition<T>(sample.values, zeros, bin_probes).bits + code_waste));
  }

  template <class Element>
  void try_entropy(std::span<const WordFor<Element>> values) {
    constexpr double stream_overhead = 200;
    Bytes symbols(values.size());
    std::ranges::transform(values, symbols.begin(), entropy_symbol<Element>);
    double bits = 0;
    for (const double count : count_symbols<u8>(symbols, rans::byte_alphabet))
      bits += count == 0 ? 0 : count * std::log2(values.size() / count);
    const frames::EntropyTables tables(sizeof(Element), 0, raw_.size());
    offer({sizeof(Element), Method::entropy},
          tables.end + tables.stream_count * stream_overhead + bits * scale_ / 8, tables.elements);
  }

  std::span<const u8> raw_;
  frames::Forecast best_;
  double least_score_;
  double scale_ = 1;  // from the sample to the segment
};

}  // namespace

frames::Forecast forecast_segment(std::span<const u8> raw, u32 width) {
  Forecaster forecaster(raw);
  for (const u32 tried : {8, 4, 2, 1}) {
    if (width == 0 || width == tried)
      with_element(tried, [&]<class Element>(Element) { forecaster.try_width<Element>(); });
  }
  return forecaster.best();
}

}  // namespace zipflow::detail
