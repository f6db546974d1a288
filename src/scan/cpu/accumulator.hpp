// Gathers groups on one thread.
#pragma once

#include <deque>

#include "base/interner.hpp"
#include "scan/cpu/evaluator.hpp"
#include "scan/engine.hpp"

namespace zipflow::detail::scans {

class Accumulator {
 public:
  explicit Accumulator(const Job& job);

  // The rows that the evaluator looks at.
  void add(Evaluator& evaluator, u32 count);
  void merge_into(Groups& groups) &&;

 private:
  // A row's group is refined by one word of its keys after another.
  using Refinement = Interner<std::pair<u64, u64>>;

  void find_groups(Evaluator& evaluator, u32 count);
  template <class T>
  void refine(Vector::View<T> keys, u32 count, std::size_t key);
  u64 word_of(Text text);
  void add_group(Evaluator& evaluator, u32 row);
  template <class T>
  void measure(std::size_t index, Vector::View<T> values, u32 count);

  const Job& job_;
  const Aggregation& aggregation_;
  std::vector<std::array<Refinement, 2>> refinements_;  // by key
  std::deque<std::string> texts_;
  Interner<std::string_view> text_codes_;
  std::vector<std::vector<Scalar>> keys_;
  std::vector<Group> groups_;
  std::vector<Claim> claims_;
  std::array<u32, tile_size> group_of_row_;
};

}  // namespace zipflow::detail::scans
