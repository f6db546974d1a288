// The decisions that are the whole table's: which columns refer to which, how much memory their shared tables
// may take, and what time is worth. They last from one row group to the next until the data drifts.
#pragma once

#include <memory>

#include "planner/candidates.hpp"
#include "planner/link.hpp"
#include "zipflow/pack.hpp"

namespace zipflow::detail {

struct TablePlan {
  Prices prices;
  // By column.
  std::vector<Request> requests;      // for the column's own values
  std::vector<Prices> column_prices;  // a source is decoded once more for each column that leads to it
  std::vector<u64> allowances;        // of bytes, for each of its shared tables
};

struct PlannedColumn {
  Request forced;
  Family family = Family::numbers;
  u32 table_users = 0;  // how many tables its fields may share, other than the planner's maps
};

// Surveys at most this many rows, from the start of the row group on.
using Surveyor = std::function<Survey(u64 rows, ThreadPool& pool)>;

class TablePlanner {
 public:
  TablePlanner(std::vector<PlannedColumn> columns, Reads reads, const PackOptions& options);

  // For each row group in turn.
  std::shared_ptr<const TablePlan> plan(u64 rows, const Surveyor& survey);

 private:
  // The relations in use, priced on this survey, with those that it suggests.
  std::vector<Relation> candidates(const Survey& survey, Prices prices);
  // The bits a row that new relations would save.
  double regret(const Survey& survey);
  void replan(const Survey& survey, bool relates);
  bool reserve_map(const Relation& relation);

  std::vector<PlannedColumn> columns_;
  std::vector<Family> families_;
  std::vector<Role> roles_;
  Reads reads_;
  Route route_;
  bool independent_;

  std::vector<Relation> relations_;
  std::vector<u64> allowances_;
  u64 unreserved_;
  std::shared_ptr<const TablePlan> plan_;

  u64 rows_ = 0;
  u64 next_check_ = 0;
  u64 next_replan_ = 0;
  double usual_regret_ = 0;
  // Its own, since in the writer's a survey would wait for all the chunks before it.
  ThreadPool pool_;
};

}  // namespace zipflow::detail
