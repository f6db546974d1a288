// Cuts batches into row groups, and holds some back so that the planner can look ahead.
#pragma once

#include <deque>

#include "writer/column.hpp"

namespace zipflow::detail {

struct InputBatch {
  std::shared_ptr<const ArrowArray> array;
  Remaps remaps;
};

struct Slice {
  std::shared_ptr<const InputBatch> batch;
  Rows rows;
};

struct InputGroup {
  std::vector<Slice> slices;
  u64 rows = 0;
  u64 weight = 0;
};

Column gather_column(const Field& schema, std::size_t index, std::span<const Slice> slices);

class RowGroupCutter {
 public:
  RowGroupCutter(const Field& schema, u64 group_rows);

  // Takes the batch's rows from `row` to the end of a tile at most, and returns how many.
  u64 take(const std::shared_ptr<const InputBatch>& batch, u64 row);
  void end();

  // True if the oldest row group has been held long enough.
  bool is_ready() const;
  const InputGroup& oldest() const { return held_.front(); }
  bool has_other_groups() const { return popped_rows_ > 0 || held_.size() > 1; }
  // Of at most `rows` rows, from the oldest row group on.
  Survey survey(u64 rows, ThreadPool& pool) const;
  InputGroup pop();

 private:
  void end_group();

  const Field& schema_;
  u64 group_rows_;
  InputGroup open_;
  std::deque<InputGroup> held_;
  u64 held_rows_ = 0;
  u64 held_weight_ = 0;
  u64 popped_rows_ = 0;
  bool ended_ = false;
};

}  // namespace zipflow::detail
