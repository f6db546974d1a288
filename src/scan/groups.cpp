#include "scan/groups.hpp"

#include <cmath>

#include "scan/operations/sums.cuh"
#include "zipflow/scan.hpp"

namespace zipflow::detail::scans {
namespace {

// A sum's counters, carried: ±digits × 2^exponent. If bits did not fit, the lowest of the digits is set, so
// they round as the whole sum would.
struct Total {
  simt::u128 digits = 0;
  int exponent = 0;
  bool is_negative = false;

  // Empty if the counters, times `sign`, come to less than 0.
  static std::optional<std::vector<u32>> carried(std::span<const i64> counters, int sign) {
    std::vector<u32> limbs;
    Wide carry = 0;
    while (limbs.size() < counters.size() || carry > 0) {
      if (limbs.size() < counters.size()) carry += Wide{sign} * counters[limbs.size()];
      limbs.push_back(carry & ((1 << simt::limb_bits) - 1));
      carry >>= simt::limb_bits;
    }
    return carry == 0 ? std::optional(std::move(limbs)) : std::nullopt;
  }

  explicit Total(std::span<const i64> counters) {
    std::optional<std::vector<u32>> limbs = carried(counters, 1);
    is_negative = !limbs;
    if (is_negative) limbs = carried(counters, -1);
    for (std::size_t k = limbs->size(); k-- > 0;) {
      const bool is_full = digits >> (128 - simt::limb_bits) != 0;
      digits = is_full ? digits | ((*limbs)[k] != 0 ? 1 : 0) : digits << simt::limb_bits | (*limbs)[k];
      exponent += is_full ? simt::limb_bits : 0;
    }
  }

  template <class Real>
  Real real(int unit_exponent) const {
    const Real size = std::ldexp(static_cast<Real>(digits), exponent + unit_exponent);
    return is_negative ? -size : size;
  }
};

constexpr int least_denormal_exponent = -1074;

// With no `count`, the sum itself.
double sum_of_doubles(std::span<const i64> counters, std::optional<i64> count) {
  const bool is_high = counters[simt::infinity_counter] != 0;
  const bool is_low = counters[simt::infinity_counter + 1] != 0;
  if (counters[simt::nan_counter] != 0 || (is_high && is_low)) return NAN;
  if (is_high || is_low) return is_high ? HUGE_VAL : -HUGE_VAL;
  const Total total(counters.first(simt::real_limbs));
  if (!count) return total.real<double>(least_denormal_exponent);
  return static_cast<double>(total.real<long double>(least_denormal_exponent) / *count);
}

}  // namespace

void merge_group(const Aggregation& aggregation, std::vector<Scalar> keys, Group group, Groups& groups) {
  const auto place = groups.lower_bound(keys);
  if (place == groups.end() || place->first != keys) {
    groups.emplace_hint(place, std::move(keys), std::move(group));
    return;
  }
  Group& known = place->second;
  std::ranges::transform(known.counters, group.counters, known.counters.begin(), std::plus());
  for (std::size_t k = 0; k < group.extremes.size(); ++k) {
    Scalar& best = known.extremes[k];
    Scalar& other = group.extremes[k];
    if (is_null(other)) continue;
    if (is_null(best) || (aggregation.measures[k].kind == Measure::Kind::least ? other < best : best < other))
      best = std::move(other);
  }
}

Scalar aggregate_of(const Aggregation& aggregation, const Program& program, std::size_t index,
                    const Group& group) {
  const Aggregate& aggregate = aggregation.aggregates[index];
  const i64 count = group.counters[aggregate.counter];
  if (aggregate.kind == Aggregate::Kind::count) return Integer{count};
  if (count == 0) return Null();
  if (aggregate.kind == Aggregate::Kind::extreme) return group.extremes[aggregate.measure];

  const Measure& measure = aggregation.measures[aggregate.measure];
  const std::span counters = std::span(group.counters).subspan(measure.counter, measure.counters);
  const bool is_average = aggregate.kind == Aggregate::Kind::average;
  if (program.nodes[measure.node].form == Form::real)
    return sum_of_doubles(counters, is_average ? std::optional(count) : std::nullopt);
  const Total total(counters);
  if (is_average)
    return static_cast<double>(total.real<long double>(0) / (std::pow(10.0L, aggregate.scale) * count));
  const Value<Wide> sum = simt::with_sign(total.digits, total.is_negative, total.exponent == 0);
  if (sum.state != simt::valid)
    fail_at(aggregate.position, ErrorCode::unsupported, "overflow: the sum has more than {} digits",
            simt::most_digits);
  return sum.value;
}

u64 kept_values(const Aggregation& aggregation, const Program& program) {
  const auto is_kept = [&](NodeId node) { return program.nodes[node].form != Form::integer; };
  return std::ranges::count_if(aggregation.keys, is_kept) +
         std::ranges::count_if(aggregation.measures,
                               [&](const Measure& one) { return one.is_extreme() && is_kept(one.node); });
}

u64 bytes_a_group(const Aggregation& aggregation, const Program& program) {
  constexpr u64 slot_words = 2;
  return sizeof(u64) * (slot_words + 2 * aggregation.keys.size() + aggregation.counters) +
         usual_kept_bytes * kept_values(aggregation, program);
}

u64 most_groups(const Aggregation& aggregation, const Program& program, u64 memory_limit) {
  if (memory_limit == 0) return max_scan_groups;
  return std::clamp<u64>(memory_limit / 4 / bytes_a_group(aggregation, program), 1, max_scan_groups);
}

void refuse_groups(u64 most) {
  if (most < max_scan_groups)
    fail(ErrorCode::out_of_memory, "there are more groups than the {} that fit a quarter of the memory limit",
         most);
  fail(ErrorCode::unsupported,
       "there are more than {} groups, which is a scan's limit; select the rows, and group them afterwards",
       most);
}

}  // namespace zipflow::detail::scans
