// The sets of columns that will be read together, and what they would fetch under a choice of relations.
#pragma once

#include <map>

#include "planner/forest.hpp"

namespace zipflow::detail {

// Each set in order, with the number of times that it is read.
using Reads = std::map<std::vector<u32>, u32>;

// By column: whether at least half of the reads of `column` name it too. Empty if none or all do.
std::vector<bool> companions_of(u32 column, u32 columns, const Reads& reads);

// Follows the bits a row that all the reads fetch, as relations come and go.
class Fetches {
 public:
  Fetches(const Reads& reads, const Survey& survey, std::span<const Family> families);

  const Forest& forest() const { return forest_; }
  std::size_t reads() const { return times_.size(); }
  double bits() const { return bits_; }
  // The reads that name the column.
  u32 times_named(u32 column) const { return times_named_[column]; }
  // Whether any read names it, or leads to it.
  bool is_fetched(u32 column) const;
  // Whether the term makes its source a dictionary, which it might not have chosen to be.
  bool burdens_source(Term term) const;

  bool try_to_add(const Relation& relation);
  void remove(const Relation& relation);

 private:
  double gain_of(const Relation& relation) const;
  // `step` is 1 or -1.
  void count_relation(const Relation& relation, int step);
  void count_need(std::size_t read, u32 column, int step);

  const Survey* survey_;
  Forest forest_;
  std::vector<u32> times_;        // by read
  std::vector<u32> times_named_;  // by column
  // By column and then by read: one if the read names it, and one for each fetched column that refers to it.
  std::vector<int> needs_;
  double bits_ = 0;
};

}  // namespace zipflow::detail
