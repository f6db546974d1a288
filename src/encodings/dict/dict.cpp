#include "encodings/dict/dict.hpp"

#include <cmath>
#include <numeric>

#include "base/interner.hpp"
#include "encodings/concatenate.hpp"
#include "encodings/dict/shared_dictionary.hpp"
#include "encodings/shared/shared.hpp"
#include "simd/simd.hpp"

namespace zipflow::detail {
namespace {

constexpr Step step{"Gather", "encodings/dict/dict.cuh"};

enum { values_child, codes_child };

constexpr u32 dict_strings_id = 14;

// How many distinct values a sequence has, from how many a sample saw only once or twice (Chao's estimator).
template <class Key>
class DistinctEstimate {
 public:
  void add(Key key) {
    const u32 code = interner_.intern(key);
    if (code == sightings_.size()) sightings_.push_back(0);
    ++sightings_[code];
    ++sampled_;
  }

  std::size_t seen() const { return sightings_.size(); }

  double among(u64 count) const {
    const auto once = static_cast<double>(std::ranges::count(sightings_, 1));
    const auto twice = static_cast<double>(std::ranges::count(sightings_, 2));
    const double unsampled = static_cast<double>(count) / std::max(sampled_, 1.0) - 1;
    return static_cast<double>(seen()) + std::min(once * once / (2 * twice + 1), once * unsampled);
  }

 private:
  Interner<Key> interner_;
  std::vector<u32> sightings_;
  double sampled_ = 0;
};

template <class T>
DistinctEstimate<T> count_distinct(const Numbers<T>& sample) {
  DistinctEstimate<T> distinct;
  for (const T value : sample.values) distinct.add(value);
  return distinct;
}

void validate_values(const Plan& plan) {
  const Plan& values = plan.children[values_child];
  const bool fits = is_shared(values) || (values.count <= plan.count && values.total <= plan.total);
  require_intact(fits && (values.count > 0 || plan.count == 0),
                 "a dictionary is empty or larger than its column");
}

struct Dict {
  // Some values must repeat, and codes must be narrower than the values' spread.
  template <class T>
  static bool suits(const Numbers<T>& sample) {
    const std::size_t count = sample.values.size();
    const simd::Range<T> range = simd::loops<T>().range(sample.values.data(), count, simd::sign_bit<T>);
    const std::size_t distinct = count_distinct(sample).seen();
    return distinct + count / 100 < count &&
           std::bit_width(distinct - 1) < std::bit_width(static_cast<T>(range.high - range.low));
  }

  // The dictionary grows with the distinct values and not with the rows, and the codes widen with it.
  template <class T>
  static double extrapolate(const Plan& trial, const Numbers<T>& sample, u64 count, Prices prices) {
    const DistinctEstimate<T> distinct = count_distinct(sample);
    const auto seen = static_cast<double>(distinct.seen());
    const double growth = distinct.among(count) / seen;
    const auto code_bits = [](double entries) { return std::ceil(std::log2(entries)); };
    const double values = cost(trial.children[values_child], prices);
    const auto rows = static_cast<double>(count);
    return values * growth + (cost(trial, prices) - values) * rows / static_cast<double>(trial.count) +
           rows * (code_bits(seen * growth) - code_bits(seen)) / 8;
  }

  // Sorted values pack well, and keep codes as close together as the values were.
  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder& children) {
    Interner<T> interner;
    Array<u32> codes(input.values.size());
    std::ranges::transform(input.values, codes.begin(), [&](T value) { return interner.intern(value); });

    std::vector<T> sorted = interner.keys();
    std::sort(sorted.begin(), sorted.end(), std::less<std::make_signed_t<T>>());
    Array<u32> ranks(sorted.size());
    for (u32 rank = 0; rank < sorted.size(); ++rank) ranks[interner.intern(sorted[rank])] = rank;
    for (u32& code : codes) code = ranks[code];

    // Sharing would lose the order, so it is done only on request.
    std::optional<Plan> shared;
    if (children.sharing(values_child) == Sharing::required)
      shared = share_dictionary(std::vector<u64>(sorted.begin(), sorted.end()), codes, children);
    Plan plan;
    plan.children.push_back(shared ? std::move(*shared)
                                   : children.encode(values_child, Numbers<T>{sorted, {}, input.floating}));
    plan.children.push_back(children.encode(codes_child, input.alongside(codes)));
    return plan;
  }

  static void validate(const Plan& plan, u32) { validate_values(plan); }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    return [values = NumberTable(plan.children[values_child], inputs),
            decode_codes = make_decoder<u32>(plan.children[codes_child], inputs)](Tile tile, T* out) {
      TileArray<u32> codes;
      decode_codes(tile, codes.data());
      require_codes({codes.data(), tile.count}, values.size());
      values.gather({codes.data(), tile.count}, out);
    };
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    const Plan& values = plan.children[values_child];
    const LoweredNumberTable table = lower_number_table(values, graph);
    return graph.add({.step = &step,
                      .lane = lane_of(plan.kind),
                      .domain = domain,
                      .constant = word_size(values),
                      .after = table.written},
                     {table.values, values.count},
                     {lower_numbers(plan.children[codes_child], domain, graph)});
  }
};

struct DictStrings {
  // Hopes that the dictionary's own text packs to a quarter, and that each code takes a bit or so, or each
  // run of codes a byte.
  static std::optional<double> estimate(const Strings& input) {
    constexpr std::size_t slices = 64;
    constexpr std::size_t slice_rows = 256;
    const std::size_t spacing = std::max(slice_rows, input.count() / slices);
    DistinctEstimate<std::string_view> distinct;
    double sampled = 0;
    double changes = 0;
    for (std::size_t first = 0; first < input.count(); first += spacing) {
      for (std::size_t row = first; row < std::min(first + slice_rows, input.count()); ++row) {
        distinct.add(input[row]);
        ++sampled;
        changes += row > first && input[row] != input[row - 1] ? 1 : 0;
      }
    }
    const auto rows = static_cast<double>(input.count());
    const double entries = distinct.among(input.count());
    if (entries >= 0.8 * rows) return std::nullopt;
    return entries / rows * input.total() / 4 + rows * std::min(changes / sampled, 1.0 / 8);
  }

  static Plan encode(const Strings& input, ChildEncoder& children) {
    Interner<std::string_view> interner;
    Array<u32> codes(input.count());
    for (std::size_t row = 0; row < codes.size(); ++row) codes[row] = interner.intern(input[row]);
    StringList values;
    for (const std::string_view value : interner.keys()) values.push_back(value);

    Plan plan{.parameters = {slot_bytes(values.view())}};
    plan.buffers.emplace_back(offset_starts(input));
    const Sharing sharing = children.sharing(values_child);
    std::optional<Plan> shared;
    if (sharing != Sharing::forbidden) shared = share_dictionary(interner.keys(), sharing, codes, children);
    plan.children.push_back(shared ? std::move(*shared) : children.encode(values_child, values.view()));
    plan.children.push_back(children.encode(codes_child, Numbers<u32>{codes}));
    return plan;
  }

  static void validate(const Plan& plan, u32 tiles) {
    require_starts(plan, tiles);
    validate_values(plan);
  }

  static void decode(const Plan& plan, Inputs inputs, RangeOutput out) {
    concatenate(plan, plan.children[values_child], plan.children[codes_child], inputs, out);
  }

  static LoweredRanges lower(const Plan& plan, std::optional<Argument> out, Graph& graph) {
    return lower_concatenation(plan, plan.children[values_child], plan.children[codes_child], out, true,
                               graph);
  }
};

}  // namespace

std::optional<TextDictionary> text_dictionary(const Plan& plan) {
  if (plan.encoding != dict_strings_id) return std::nullopt;
  return TextDictionary{plan.children[values_child], plan.children[codes_child]};
}

Encoding dict_encoding() {
  return number_encoding<Dict>(
      {.id = 10,
       .name = "dict",
       .decode_time = 0.4,
       .children = {{"values", Child::any_words, Child::table}, {"codes", Child::indices}}});
}

Encoding dict_strings_encoding() {
  return range_encoding<DictStrings>(
      Family::strings, {.id = dict_strings_id,
                        .name = "dict",
                        .decode_time = 0.4,
                        .parameters = 1,
                        .buffers = 1,
                        .children = {{"values", Child::strings, Child::table}, {"codes", Child::indices}}});
}

}  // namespace zipflow::detail
