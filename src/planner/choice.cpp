// What a relation is worth to the reads depends on the others, since columns share the fetching of a source.
// So the search is local. Single changes miss a source that only several columns repay, and a chain that
// points the wrong way, so each relation that was left out also gets a turn at being held while the rest
// settle.
#include "planner/choice.hpp"

namespace zipflow::detail {
namespace {

// Of a relation for one read, over all turns.
constexpr std::size_t most_weighings = 1 << 20;

// Puts the relation in place of its column's, or takes it out if it is that, but only if the reads gain.
bool try_to_toggle(Fetches& fetches, const Relation& relation) {
  const double bound = fetches.bits() - least_improvement_bits;
  const Relation* old = fetches.forest().relation_of(relation.target);
  if (old != nullptr) fetches.remove(*old);
  const bool added = old != &relation && fetches.try_to_add(relation);
  if (fetches.bits() < bound) return true;
  if (added) fetches.remove(relation);
  if (old != nullptr) fetches.try_to_add(*old);
  return false;
}

Fetches settled(Fetches fetches, std::span<const Relation> candidates, const Relation* held = nullptr) {
  for (bool improved = true; std::exchange(improved, false);) {
    for (const Relation& relation : candidates) {
      if (held == nullptr || relation.target != held->target) improved |= try_to_toggle(fetches, relation);
    }
  }
  return fetches;
}

// From the better of two starts: no relations, and those of the smallest table.
Fetches first_guess(std::span<const Relation> candidates, const Fetches& bare) {
  Fetches smallest = bare;
  for (const Relation& chosen : choose_compatible({candidates.begin(), candidates.end()}, bare.forest()))
    smallest.try_to_add(
        *std::ranges::find_if(candidates, [&](const Relation& one) { return one.same_as(chosen); }));
  return std::min(settled(std::move(smallest), candidates), settled(bare, candidates),
                  [](const Fetches& a, const Fetches& b) { return a.bits() < b.bits(); });
}

Fetches least_fetches(std::span<const Relation> candidates, const Fetches& bare) {
  if (bare.reads() == 0) return bare;
  Fetches best = first_guess(candidates, bare);
  std::size_t turns = most_weighings / ((candidates.size() + bare.forest().columns()) * bare.reads());
  for (bool improved = true; std::exchange(improved, false);) {
    for (const Relation& relation : candidates) {
      if (turns == 0 || best.forest().has(relation) || !best.is_fetched(relation.target)) continue;
      --turns;
      Fetches fetches = bare;
      fetches.try_to_add(relation);
      for (const Relation& other : candidates) {
        if (best.forest().has(other)) fetches.try_to_add(other);
      }
      fetches = settled(std::move(fetches), candidates, &relation);
      if (fetches.bits() > best.bits() - least_improvement_bits) continue;
      best = settled(std::move(fetches), candidates);
      improved = true;
    }
  }
  return best;
}

}  // namespace

std::vector<Relation> choose_relations(std::vector<Relation> candidates, const Fetches& bare) {
  std::ranges::stable_sort(candidates, std::greater(), &Relation::saved_bits);
  const Fetches best = least_fetches(candidates, bare);
  const auto is_dearer = [&](Term term) { return best.is_fetched(term.source) && best.burdens_source(term); };

  Forest for_reads = bare.forest();
  std::vector<Relation> chosen;
  std::vector<Relation> unread;
  for (const Relation& relation : candidates) {
    if (!best.is_fetched(relation.target)) {
      if (std::ranges::none_of(relation.terms, is_dearer)) unread.push_back(relation);
    } else if (best.forest().has(relation)) {
      for_reads.try_to_add(relation);
      chosen.push_back(relation);
    }
  }
  std::ranges::move(choose_compatible(std::move(unread), for_reads), std::back_inserter(chosen));
  return chosen;
}

double merit_of(std::span<const Relation> relations, const Fetches& bare) {
  Fetches fetches = bare;
  double unread_bits = 0;
  for (const Relation& relation : relations) {
    fetches.try_to_add(relation);
    if (bare.times_named(relation.target) == 0) unread_bits += relation.saved_bits;
  }
  u32 most_times = 1;
  for (u32 column = 0; column < bare.forest().columns(); ++column)
    most_times = std::max(most_times, bare.times_named(column));
  return (bare.bits() - fetches.bits()) / most_times + unread_bits;
}

}  // namespace zipflow::detail
