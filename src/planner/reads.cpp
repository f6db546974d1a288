#include "planner/reads.hpp"

namespace zipflow::detail {

std::vector<bool> companions_of(u32 column, u32 columns, const Reads& reads) {
  if (reads.empty()) return {};
  std::vector<u64> together(columns);
  for (const auto& [named, times] : reads) {
    if (!std::ranges::binary_search(named, column)) continue;
    for (const u32 other : named) together[other] += times;
  }
  std::vector<bool> companions(columns);
  for (u32 other = 0; other < columns; ++other) companions[other] = 2 * together[other] >= together[column];
  const auto count = std::count(companions.begin(), companions.end(), true);
  return count == 1 || count == columns ? std::vector<bool>() : companions;
}

Fetches::Fetches(const Reads& reads, const Survey& survey, std::span<const Family> families)
    : survey_(&survey),
      forest_(families),
      times_named_(families.size()),
      needs_(families.size() * reads.size()) {
  for (const auto& [named, times] : reads) times_.push_back(times);
  for (std::size_t read = 0; const auto& [named, times] : reads) {
    for (const u32 column : named) {
      times_named_[column] += times;
      count_need(read, column, 1);
    }
    ++read;
  }
}

bool Fetches::is_fetched(u32 column) const {
  return std::ranges::any_of(std::span(needs_).subspan(column * times_.size(), times_.size()),
                             [](int needs) { return needs > 0; });
}

bool Fetches::burdens_source(Term term) const {
  constexpr double least_rows_an_entry = 8;
  const Face& face = survey_->face(term.source);
  return term.aspect == Aspect::codes &&
         (face.aspect != Aspect::codes || face.entries * least_rows_an_entry > survey_->rows());
}

bool Fetches::try_to_add(const Relation& relation) {
  if (!forest_.try_to_add(relation)) return false;
  count_relation(relation, 1);
  return true;
}

void Fetches::remove(const Relation& relation) {
  count_relation(relation, -1);
  forest_.remove(relation);
}

// A chunk drops a relation that saves it nothing, but does not know what its sources cost the reads.
double Fetches::gain_of(const Relation& relation) const {
  return relation.saved_bits - survey_->excess_bits(relation.target);
}

void Fetches::count_relation(const Relation& relation, int step) {
  for (std::size_t read = 0; read < times_.size(); ++read) {
    if (needs_[relation.target * times_.size() + read] == 0) continue;
    bits_ -= step * gain_of(relation) * times_[read];
    for (const Term term : relation.terms) count_need(read, term.source, step);
  }
  // The relation's saving allows for the dictionary only in the reads of its own column.
  for (const Term term : relation.terms) {
    const u32 others =
        times_named(term.source) - std::min(times_named(term.source), times_named(relation.target));
    if (burdens_source(term)) bits_ += step * sparse_key_bits * others;
  }
}

// A read fetches a column once, however many of its columns lead there.
void Fetches::count_need(std::size_t read, u32 column, int step) {
  int& needs = needs_[column * times_.size() + read];
  const bool was_fetched = needs > 0;
  needs += step;
  if (was_fetched == (needs > 0)) return;
  bits_ += step * survey_->stored_bits(column) * times_[read];
  const Relation* relation = forest_.relation_of(column);
  if (relation == nullptr) return;
  bits_ -= step * gain_of(*relation) * times_[read];
  for (const Term term : relation->terms) count_need(read, term.source, step);
}

}  // namespace zipflow::detail
