#include "planner/key_profile.hpp"

#include <cmath>
#include <numeric>

#include "base/interner.hpp"
#include "encodings/lookup/key_map.hpp"
#include "planner/estimate.hpp"
#include "simd/simd.hpp"

namespace zipflow::detail {
namespace {

constexpr u32 most_histories = 1024;
constexpr u32 least_histories = 24;
constexpr u32 most_pairs = 128;
constexpr u32 longest_history = 32;
// A map is indexed by the keys themselves if their range has at most this many for each that is used.
constexpr double most_span_a_key = 8;
// An entry also pays for the gaps around it.
constexpr double gap_bits = 3;
// For each key, if a map is to hold nearly all of them.
constexpr double most_values = 0.75 * KeyMap::most_planes;

// Numbers the keys from 0, with gaps, and returns a bound on the numbers.
u32 number_keys(std::span<const u64> keys, Array<u32>& numbers) {
  const simd::Range<u64> range = simd::loops<u64>().range(keys.data(), keys.size(), simd::sign_bit<u64>);
  if (range.high - range.low < 4 * keys.size()) {
    std::ranges::transform(keys, numbers.begin(), [&](u64 key) { return key - range.low; });
    return range.high - range.low + 1;
  }
  Interner<u64> interner;
  for (std::size_t row = 0; row < keys.size(); ++row)
    numbers[row] = row > 0 && keys[row] == keys[row - 1] ? numbers[row - 1] : interner.intern(keys[row]);
  return interner.keys().size();
}

// Without the outliers, which a map leaves out.
double span_of(std::span<const u64> keys) {
  constexpr std::size_t left_out = 4;
  std::array<i64, 256> probes{};
  for (std::size_t k = 0; k < probes.size(); ++k)
    probes[k] = static_cast<i64>(keys[k * keys.size() / probes.size()]);
  std::ranges::sort(probes);
  return 1.05 * (static_cast<double>(probes[probes.size() - 1 - left_out]) -
                 static_cast<double>(probes[left_out])) +
         1;
}

// The rows that start a run of their key, grouped by key. The others would only show that runs go together.
struct Heads {
  Array<u32> starts;
  Array<u32> rows;

  explicit Heads(std::span<const u64> keys) {
    Array<u32> numbers(keys.size());
    starts = Array<u32>(number_keys(keys, numbers) + 2, 0);
    const auto is_head = [&](u32 row) { return row == 0 || numbers[row] != numbers[row - 1]; };
    for (u32 row = 0; row < keys.size(); ++row) starts[numbers[row] + 2] += is_head(row) ? 1 : 0;
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    rows.resize(starts.back());
    for (u32 row = 0; row < keys.size(); ++row) {
      if (is_head(row)) rows[starts[numbers[row] + 1]++] = row;
    }
  }

  template <class Visit>
  void for_each_key(const Visit& visit) const {
    for (u32 key = 0; key + 2 < starts.size(); ++key) {
      if (starts[key] < starts[key + 1]) visit(std::span(&rows[starts[key]], starts[key + 1] - starts[key]));
    }
  }
};

}  // namespace

KeyProfile::KeyProfile(std::span<const u64> keys, u64 group_rows)
    : rows_(static_cast<double>(keys.size())), span_(span_of(keys)) {
  const Heads heads(keys);
  u64 distinct = 0;
  u64 early = 0;
  u64 late = 0;
  u64 firsts = 0;
  heads.for_each_key([&](std::span<const u32> rows) {
    ++distinct;
    early += rows.front() < keys.size() / 2 ? 1 : 0;
    late += rows.back() >= keys.size() / 2 ? 1 : 0;
    for (u64 group_end = 0; const u32 row : rows) {
      if (row < group_end) continue;
      ++firsts;
      group_end = row < group_rows ? group_rows : align_up(row + 1, group_rows);
    }
  });
  distinct_ = static_cast<double>(distinct);
  first_in_group_ = static_cast<double>(firsts) / rows_;
  // By how many keys of the window's first half come again in its second, as one counts fish in a lake.
  const u64 recaptured = early + late - distinct;
  population_ =
      recaptured == 0 ? INFINITY : static_cast<double>(early * late) / static_cast<double>(recaptured);

  share_in_runs_ = 1 - static_cast<double>(heads.rows.size()) / rows_;
  for (u64 k = 1; k <= 2 * most_pairs; ++k) {
    const u32 row = (k * golden_ratio >> 32) * keys.size() >> 32;
    if (row > 0 && keys[row] == keys[row - 1]) rows_in_runs_.push_back(row);
  }

  const u64 repeats = heads.rows.size() - distinct;
  if (repeats < least_histories) return;
  const u64 spacing = divide_up(repeats, most_histories);
  u64 next = spacing / 2 + 1;
  heads.for_each_key([&](std::span<const u32> rows) {
    for (; next < rows.size(); next += spacing) {
      const u64 length = std::min<u64>(next, longest_history);
      histories_.push_back(rows[next]);
      for (u64 k = 0; k < length; ++k) histories_.push_back(rows[(2 * k + 1) * next / (2 * length)]);
      history_ends_.push_back(histories_.size());
    }
    next -= rows.size() - 1;
  });
  const u32 count = std::min<u64>(history_ends_.size(), most_pairs);
  for (u32 k = 0; k < count; ++k) {
    const u32 history = k * history_ends_.size() / count;
    const u32 begin = history == 0 ? 0 : history_ends_[history - 1];
    pairs_.append(std::array{histories_[begin], histories_[(begin + 1 + history_ends_[history]) / 2]});
  }
}

// How well earlier rows with a row's key tell its value.
struct KeyProfile::Evidence {
  double history = 0;      // its mean length
  double choice_bits = 0;  // to pick the value among them
  double novel = 0;        // the share of rows whose value is none of theirs
  double agreement = 0;    // the chance that two rows agree
  // Rows that follow two different values, and those that have one of the two.
  double thirds = 0;
  double agreeing_thirds = 0;

  double repeat_bits(double entry_bits) const { return choice_bits + flag_bits(novel) + novel * entry_bits; }
};

KeyProfile::Evidence KeyProfile::weigh(const std::function<u64(u32)>& value_at) const {
  const double share = 1.0 / static_cast<double>(history_ends_.size());
  Evidence evidence;
  for (u32 begin = 0; const u32 end : history_ends_) {
    const u64 value = value_at(histories_[begin]);
    const u32 length = end - begin - 1;
    std::array<u64, longest_history> earlier{};
    std::transform(&histories_[begin + 1], histories_.begin() + end, earlier.begin(), std::cref(value_at));
    const auto matches = static_cast<double>(std::count(earlier.begin(), earlier.begin() + length, value));
    evidence.history += share * length;
    evidence.agreement += share * matches / length;
    (matches == 0 ? evidence.novel : evidence.choice_bits) +=
        share * (matches == 0 ? 1 : std::log2(length / matches));
    if (length >= 2 && earlier[0] != earlier[1]) {
      ++evidence.thirds;
      evidence.agreeing_thirds += value == earlier[0] || value == earlier[1] ? 1 : 0;
    }
    begin = end;
  }
  return evidence;
}

// Where most keys have been seen only once or twice, the table's future is read from how often two rows
// agree: as one of a few values if third rows bear that out, and otherwise as a function with strays.
MapPrice KeyProfile::shared_price(const Evidence& evidence, double entry_bits, double rows) const {
  constexpr double long_history = 12;
  const double values = 1 / std::max(evidence.agreement, 1e-3);
  const double keys = std::max(population_, distinct_);
  const bool few = values > 1.25 && values < most_values &&
                   (evidence.thirds < least_histories ||
                    2 * evidence.thirds < (1.35 * values + 0.5) * evidence.agreeing_thirds);
  const double strays = 1 - std::sqrt(evidence.agreement);
  double bits = few ? std::log2(values) : flag_bits(strays) + strays * entry_bits;
  if (evidence.history >= long_history) bits = evidence.repeat_bits(entry_bits);
  const double entries = few ? keys * values : keys;
  return {bits - std::expm1(-rows / entries) * entries / rows * entry_bits, true,
          span_ > most_span_a_key * keys + tile_size, static_cast<u64>(keys),
          few || evidence.history >= long_history ? static_cast<u32>(std::min(values + 0.75, 16.0)) : 1};
}

std::optional<MapPrice> KeyProfile::price(const std::function<u64(u32)>& value_at, double value_bits,
                                          Outlook outlook, MapStanding standing) const {
  if (pairs_.empty()) return std::nullopt;
  MapPrice map = price_by_heads(weigh(value_at), value_bits + gap_bits, outlook, standing);
  map.bits = std::max(map.bits, least_bits(value_at, value_bits));
  return map;
}

double KeyProfile::dictionary_bits(double value_bits) const {
  if (distinct_ == 0) return value_bits;
  const double code_bits = std::log2(distinct_);
  return code_bits + first_in_group_ * (value_bits - code_bits + gap_bits);
}

// The rows within a key's runs must agree too.
double KeyProfile::least_bits(const std::function<u64(u32)>& value_at, double value_bits) const {
  if (rows_in_runs_.size() < least_histories) return 0;
  const auto agreeing =
      std::ranges::count_if(rows_in_runs_, [&](u32 row) { return value_at(row) == value_at(row - 1); });
  const double values = static_cast<double>(rows_in_runs_.size()) / (static_cast<double>(agreeing) + 0.5);
  return share_in_runs_ * (values < most_values ? std::log2(std::max(values, 1.0)) : value_bits);
}

MapPrice KeyProfile::price_by_heads(const Evidence& evidence, double entry_bits, Outlook outlook,
                                    MapStanding standing) const {
  const double keys_a_group = first_in_group_ * std::min(rows_, static_cast<double>(outlook.group_rows));
  const MapPrice own{first_in_group_ * entry_bits + (1 - first_in_group_) * evidence.repeat_bits(entry_bits),
                     false, span_ * keys_a_group / distinct_ > most_span_a_key * keys_a_group + tile_size};
  const auto rows = static_cast<double>(outlook.rows_to_come);
  if (standing == MapStanding::own_only) return own;
  if (standing == MapStanding::established && std::isfinite(population_))
    return shared_price(evidence, entry_bits, std::max(rows, 64 * population_));
  if (outlook.rows_to_come <= outlook.group_rows || 2 * population_ > rows) return own;
  MapPrice shared = shared_price(evidence, entry_bits, rows);
  if (!shared.sparse) shared.keys = std::max(shared.keys, static_cast<u64>(span_));
  return shared.bits <= own.bits ? shared : own;
}

}  // namespace zipflow::detail
