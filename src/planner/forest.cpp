// Taking the best relation that still fits can leave a chain pointing the wrong way, with the column that has
// a good relation of its own in the middle. So each relation that was left out gets a turn at going first.
#include "planner/forest.hpp"

#include <numeric>

namespace zipflow::detail {
namespace {

// Each is decoded again by the column that leads to it.
constexpr u32 most_sources = 6;
// Relations placed, over all turns.
constexpr std::size_t most_placements = 1 << 18;

Forest grown(Forest forest, std::span<const Relation* const> order) {
  for (const Relation* relation : order) forest.try_to_add(*relation);
  return forest;
}

}  // namespace

Forest::Forest(std::span<const Family> families)
    : families_(families), chosen_(columns()), dependents_(columns()), code_users_(columns()) {}

// A number column that is made a dictionary for its codes' sake has no root left for a relation.
bool Forest::makes_dictionary(Term term) const {
  return term.aspect == Aspect::codes && families_[term.source] == Family::numbers;
}

bool Forest::try_to_add(const Relation& relation) {
  const u32 target = relation.target;
  if (chosen_[target] != nullptr || code_users_[target] > 0 ||
      std::ranges::any_of(relation.terms, [&](Term term) {
        return makes_dictionary(term) && chosen_[term.source] != nullptr;
      })) {
    return false;
  }
  chosen_[target] = &relation;
  if (!is_within_limit(target)) {
    chosen_[target] = nullptr;
    return false;
  }
  saved_bits_ += relation.saved_bits;
  for (const Term term : relation.terms) {
    dependents_[term.source].push_back(target);
    if (makes_dictionary(term)) ++code_users_[term.source];
  }
  return true;
}

void Forest::remove(const Relation& relation) {
  chosen_[relation.target] = nullptr;
  saved_bits_ -= relation.saved_bits;
  for (const Term term : relation.terms) {
    std::erase(dependents_[term.source], relation.target);
    if (makes_dictionary(term)) --code_users_[term.source];
  }
}

// Stops once past the limit, as it is in a cycle.
void Forest::count_sources(u32 column, u32& count) const {
  if (chosen_[column] == nullptr) return;
  for (const Term term : chosen_[column]->terms) {
    if (++count <= most_sources) count_sources(term.source, count);
  }
}

bool Forest::is_within_limit(u32 column) const {
  u32 count = 0;
  count_sources(column, count);
  return count <= most_sources &&
         std::ranges::all_of(dependents_[column], [&](u32 other) { return is_within_limit(other); });
}

std::vector<Relation> choose_compatible(std::vector<Relation> candidates, const Forest& base) {
  std::ranges::stable_sort(candidates, std::greater(), &Relation::saved_bits);
  std::vector<const Relation*> order(candidates.size());
  std::iota(order.begin(), order.end(), candidates.data());
  Forest best = grown(base, order);

  std::size_t turns = most_placements / (candidates.size() + base.columns() + 1);
  for (bool improved = true; std::exchange(improved, false);) {
    for (const Relation& relation : candidates) {
      if (turns == 0 || best.has(relation)) continue;
      --turns;
      std::vector<const Relation*> promoted = order;
      const auto place = std::ranges::find(promoted, &relation);
      std::rotate(promoted.begin(), place, place + 1);
      Forest forest = grown(base, promoted);
      if (forest.saved_bits() < best.saved_bits() + least_improvement_bits) continue;
      best = std::move(forest);
      order = std::move(promoted);
      improved = true;
    }
  }

  std::vector<Relation> chosen;
  for (const Relation& relation : candidates) {
    if (best.has(relation)) chosen.push_back(relation);
  }
  return chosen;
}

}  // namespace zipflow::detail
