#include "planner/candidates.hpp"

#include <cmath>

#include "planner/estimate.hpp"

namespace zipflow::detail {
namespace {

// How many columns to either side are tried as sources. Beyond the near ones, a source has to show its worth
// on a quarter of the rows or less, and only as a first term.
constexpr u32 near_reach = 32;
constexpr u32 far_reach = 1024;
constexpr u32 glance_pairs = 10;
// How many sources of each kind are priced, and how many first terms get a second.
constexpr std::size_t finalists = 3;
constexpr u32 probe_pairs = 48;

// The differences within pairs of rows. Their widths show how spread out a sequence is, wherever it lies.
using Gaps = std::array<u64, probe_pairs>;

Gaps gaps_of(std::span<const u64> pairs) {
  Gaps gaps{};
  for (u32 k = 0; k < probe_pairs; ++k) gaps[k] = pairs[2 * k] - pairs[2 * k + 1];
  return gaps;
}

double mean_width(const Gaps& gaps, const Gaps& others = {}, u64 sign = 0, u32 pairs = probe_pairs) {
  u64 bits = 0;
  for (u32 k = 0; k < pairs; ++k) bits += std::bit_width(to_zigzag(gaps[k] + sign * others[k]));
  return static_cast<double>(bits) / pairs;
}

double agreement(const Residue& residue, std::span<const u32> pairs) {
  u32 equal = 0;
  for (std::size_t k = 0; k < pairs.size(); k += 2)
    equal += residue(pairs[k]) == residue(pairs[k + 1]) ? 1 : 0;
  return 2.0 * equal / static_cast<double>(pairs.size());
}

class Shortlist {
 public:
  void consider(Term term, double promise) {
    if (promise > 0) entries_.emplace_back(promise, term);
  }

  void move_best_to(std::vector<Term>& terms) {
    std::ranges::stable_sort(entries_, std::greater(), [](const auto& entry) { return entry.first; });
    for (std::size_t k = 0; k < std::min(finalists, entries_.size()); ++k)
      terms.push_back(entries_[k].second);
    entries_.clear();
  }

 private:
  std::vector<std::pair<double, Term>> entries_;
};

// What screening needs to know of a column as a source.
struct Probes {
  bool usable = false;
  bool is_quantity = false;  // codes are only labels
  Gaps gaps{};
  std::array<u64, 24> multipliers{};
  Array<u32> pairs_in_runs;  // none if it has no runs to speak of
  double run_share = 1;
};

// By column; empty for all.
using Among = std::vector<bool>;

class Finder {
 public:
  Finder(const Survey& survey, std::span<const Role> roles, Prices prices)
      : survey_(survey), roles_(roles), prices_(prices) {
    // Scattered, whatever period the data has.
    for (u64 k = 1; k <= 512; ++k) scattered_.push_back((k * k * golden_ratio >> 32) * survey.rows() >> 32);
    for (u32 column = 0; column < survey.columns(); ++column) probes_.push_back(probe(column));
  }

  void find(u32 target, const Among& among, std::vector<Relation>& found) const {
    const auto add = [&](const Relation& relation) {
      if (among.empty() ||
          std::ranges::none_of(found, [&](const Relation& one) { return one.same_as(relation); }))
        found.push_back(relation);
    };
    std::vector<Relation> firsts = extend({target, survey_.face(target).aspect}, among);
    std::ranges::stable_sort(firsts, std::greater(), &Relation::saved_bits);
    std::size_t extended = 0;
    for (const Relation& first : firsts) {
      if (first.saved_bits > 0) add(first);
      if (first.terms[0].kind > Term::times || first.saved_bits < -1 || ++extended > finalists) continue;
      for (const Relation& both : extend(first, among)) {
        if (both.saved_bits > std::max(first.saved_bits, 0.0)) add(both);
      }
    }
  }

 private:
  Probes probe(u32 column) const {
    const Face& face = survey_.face(column);
    const Role role = roles_[column];
    Probes probes;
    probes.usable = survey_.bits_alone(column) > 0 && role.may_be_source &&
                    (role.may_change_root || face.aspect == Aspect::values);
    if (!probes.usable) return probes;
    const Array<u64> values = Residue(survey_, column, {}).at(scattered_);
    const Array<u64>& sample = survey_.sample(column);
    probes.is_quantity = face.aspect != Aspect::codes;
    probes.gaps = gaps_of(values);
    std::transform(values.begin(), &values[probes.multipliers.size()], probes.multipliers.begin(),
                   Multiplier::of(sample));

    Array<u32> repeats;
    for (u32 i = 1; i < sample.size(); ++i) {
      if (i % stretch_rows != 0 && sample[i] == sample[i - 1]) repeats.push_back(survey_.sampled_rows()[i]);
    }
    probes.run_share = 1 - static_cast<double>(repeats.size()) / static_cast<double>(sample.size());
    for (u32 k = 0; k < probe_pairs && probes.run_share < 0.8; ++k) {
      const u32 row = repeats[k * repeats.size() / probe_pairs];
      probes.pairs_in_runs.append(std::array{row, row - 1});
    }
    return probes;
  }

  template <class Visit>
  void for_each_source(const Relation& relation, const Among& among, const Visit& visit) const {
    const u32 target = relation.target;
    const u32 reach = relation.terms.empty() ? far_reach : near_reach;
    for (u32 source = std::max(target, reach) - reach;
         source < std::min(target + reach + 1, survey_.columns()); ++source) {
      if (probes_[source].usable && source != target && (among.empty() || among[source]) &&
          (relation.terms.empty() || relation.terms[0].source != source))
        visit(probes_[source], Term{Term::plus, source, survey_.face(source).aspect},
              std::max(source, target) - std::min(source, target) > near_reach);
    }
  }

  static Term as(Term::Kind kind, Term term) { return {kind, term.source, term.aspect}; }

  // The widths of the multipliers that divide their values; 0 if more than a few do not.
  static double divided_bits(std::span<const u64> values, const Probes& source) {
    double bits = 0;
    u32 failures = 0;
    for (std::size_t k = 0; k < source.multipliers.size() && failures < 3; ++k) {
      const u64 multiplier = source.multipliers[k];
      if (values[k] == 0) continue;
      const bool divides = multiplier * quotient_of(static_cast<i64>(values[k]), multiplier, 0) == values[k];
      failures += divides ? 0 : 1;
      bits += divides ? static_cast<double>(std::bit_width(std::min(multiplier, 0 - multiplier)) - 1) : 0;
    }
    return failures < 3 ? bits : 0;
  }

  void screen_arithmetic(const Relation& relation, const Among& among, std::span<const u64> values,
                         std::vector<Term>& terms) const {
    constexpr double least_narrowing = 0.2;
    const Gaps gaps = gaps_of(values);
    const double width = mean_width(gaps) - least_narrowing;
    const double glanced_width = mean_width(gaps, {}, 0, glance_pairs) - 1;
    Shortlist sums;
    Shortlist products;
    for_each_source(relation, among, [&](const Probes& source, Term term, bool is_far) {
      if (!source.is_quantity) return;
      for (const Term::Kind kind : {Term::plus, Term::minus}) {
        const u64 sign = kind == Term::plus ? ~u64{0} : 1;
        if (!is_far || mean_width(gaps, source.gaps, sign, glance_pairs) < glanced_width)
          sums.consider(as(kind, term), width - mean_width(gaps, source.gaps, sign));
      }
      if (relation.terms.empty()) products.consider(as(Term::times, term), divided_bits(values, source));
    });
    sums.move_best_to(terms);
    products.move_best_to(terms);
  }

  void screen_runs(const Relation& relation, const Among& among, const Residue& residue, double width,
                   std::vector<Term>& terms) const {
    Shortlist bases;
    Shortlist positions;
    for_each_source(relation, among, [&](const Probes& source, Term term, bool is_far) {
      if (source.pairs_in_runs.empty() || (is_far && source.run_share > 0.5)) return;
      const Gaps gaps = gaps_of(residue.at(source.pairs_in_runs));
      bases.consider(as(Term::runs, term), (width - mean_width(gaps) - 1) * (1 - source.run_share));
      positions.consider(as(Term::position, term),
                         static_cast<double>(std::ranges::count(gaps, 1)) - 0.75 * probe_pairs);
    });
    bases.move_best_to(terms);
    positions.move_best_to(terms);
  }

  void screen_keys(const Relation& relation, const Among& among, const Residue& residue,
                   std::vector<Term>& terms) const {
    const double by_chance = agreement(residue, scattered_);
    Shortlist keys;
    for_each_source(relation, among, [&](const Probes&, Term term, bool is_far) {
      const std::span<const u32> pairs = survey_.key(term.source).pairs();
      if (pairs.empty() ||
          (is_far && agreement(residue, pairs.first(2 * glance_pairs)) < (1 + by_chance) / 2))
        return;
      const double agreed = agreement(residue, pairs);
      const double noise = 0.03 + 0.15 * std::sqrt(by_chance * (1 - by_chance));
      // Of keys that agree equally well, the one with the fewest values has the smallest map.
      if (agreed > by_chance + noise)
        keys.consider(as(Term::lookup, term), agreed / (1 + survey_.bits_alone(term.source) / 256));
    });
    keys.move_best_to(terms);
  }

  // The relation with each of the most promising further terms.
  std::vector<Relation> extend(const Relation& relation, const Among& among) const {
    const Residue residue(survey_, relation.target,
                          relation.terms.empty() ? std::nullopt : std::optional(relation.terms[0]));
    const Array<u64> values = residue.at(scattered_);
    std::vector<Term> terms;
    if (relation.aspect != Aspect::codes) screen_arithmetic(relation, among, values, terms);
    screen_runs(relation, among, residue, mean_width(gaps_of(values)), terms);
    screen_keys(relation, among, residue, terms);

    std::vector<Relation> longer;
    for (const Term term : terms) {
      Relation candidate = relation;
      candidate.terms.push_back(term);
      const std::optional<Relation> priced = appraise(std::move(candidate), survey_, prices_);
      if (priced && (priced->terms.back().aspect == Aspect::values || roles_[term.source].may_change_root))
        longer.push_back(*priced);
    }
    return longer;
  }

  const Survey& survey_;
  std::span<const Role> roles_;
  Prices prices_;
  Array<u32> scattered_;
  std::vector<Probes> probes_;
};

}  // namespace

std::vector<Relation> find_relations(const Survey& survey, std::span<const Role> roles, const Reads& reads,
                                     Prices prices, ThreadPool& pool) {
  constexpr double least_bits = 0.15;
  const Finder finder(survey, roles, prices);
  std::vector<std::vector<Relation>> by_target(survey.columns());
  pool.run(survey.columns(), [&](std::size_t target) {
    if (!roles[target].may_refer || survey.bits_alone(target) <= least_bits) return;
    finder.find(target, {}, by_target[target]);
    const Among companions = companions_of(target, survey.columns(), reads);
    if (!companions.empty()) finder.find(target, companions, by_target[target]);
  });
  std::vector<Relation> found;
  for (std::vector<Relation>& some : by_target) std::ranges::move(some, std::back_inserter(found));
  return found;
}

}  // namespace zipflow::detail
