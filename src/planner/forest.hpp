// Picks relations that can hold together: one a column, no cycles, and short chains.
#pragma once

#include "planner/relation.hpp"

namespace zipflow::detail {

// What a search must gain by a step, in bits a row.
inline constexpr double least_improvement_bits = 0.01;

// It points at its relations, which must outlive it.
class Forest {
 public:
  // `families` are by column.
  explicit Forest(std::span<const Family> families);

  u32 columns() const { return families_.size(); }
  // Null if the column stands alone.
  const Relation* relation_of(u32 column) const { return chosen_[column]; }
  bool has(const Relation& relation) const { return chosen_[relation.target] == &relation; }
  double saved_bits() const { return saved_bits_; }

  bool try_to_add(const Relation& relation);
  void remove(const Relation& relation);

 private:
  bool makes_dictionary(Term term) const;
  void count_sources(u32 column, u32& count) const;
  bool is_within_limit(u32 column) const;

  std::span<const Family> families_;
  std::vector<const Relation*> chosen_;
  std::vector<std::vector<u32>> dependents_;
  std::vector<u32> code_users_;
  double saved_bits_ = 0;
};

// The candidates to add to `base` for the greatest saving, best first.
std::vector<Relation> choose_compatible(std::vector<Relation> candidates, const Forest& base);

}  // namespace zipflow::detail
