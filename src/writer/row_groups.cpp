#include "writer/row_groups.hpp"

namespace zipflow::detail {
namespace {

// A row group ends at the first tile boundary past the soft limit, and before a row that would pass the hard
// one.
constexpr u64 soft_group_weight = 128 * mebibyte;
constexpr u64 hard_group_weight = 256 * mebibyte;

// A row group waits until one of these follows it.
constexpr u64 look_ahead_rows = 512 * kibibyte;
constexpr u64 look_ahead_weight = 32 * mebibyte;
constexpr u64 look_ahead_groups = 32;
// A survey holds 8 bytes for each, however narrow the columns are.
constexpr u64 most_surveyed_values = 12 * mebibyte;
// A table whose end is not in sight is taken to go on for this many times the rows that have been seen.
constexpr u64 expected_growth = 8;

}  // namespace

Column gather_column(const Field& schema, std::size_t index, std::span<const Slice> slices) {
  Column column(schema.children[index]);
  for (const Slice& slice : slices) {
    // The cutter has checked these rows. `inner_rows` would check every column again, for each column.
    const ArrowArray& batch = *slice.batch->array;
    const Rows rows{batch.offset + slice.rows.begin, batch.offset + slice.rows.end};
    column.append(ArrayReader(schema, batch).child(index), rows, slice.batch->remaps);
  }
  return column;
}

RowGroupCutter::RowGroupCutter(const Field& schema, u64 group_rows)
    : schema_(schema), group_rows_(group_rows) {
  if (group_rows == 0) fail(ErrorCode::invalid_argument, "a row group needs at least one row");
}

u64 RowGroupCutter::take(const std::shared_ptr<const InputBatch>& batch, u64 row) {
  const ArrayReader table(schema_, *batch->array);
  const u64 room = std::min<u64>(tile_size - open_.rows % tile_size, group_rows_ - open_.rows);
  Rows rows{row, std::min(row + room, table.length())};
  u64 weight = weigh_batch(table, rows);
  while (rows.size() > 1 && open_.weight + weight > hard_group_weight) {
    rows.end -= rows.size() / 2;
    weight = weigh_batch(table, rows);
  }
  if (open_.rows > 0 && open_.weight + weight > hard_group_weight) {
    end_group();
    return 0;
  }

  if (open_.slices.empty() || open_.slices.back().batch != batch) open_.slices.push_back({batch, rows});
  open_.slices.back().rows.end = rows.end;
  open_.rows += rows.size();
  open_.weight += weight;
  if (open_.rows == group_rows_ || (open_.rows % tile_size == 0 && open_.weight >= soft_group_weight))
    end_group();
  return rows.size();
}

void RowGroupCutter::end_group() {
  held_rows_ += open_.rows;
  held_weight_ += open_.weight;
  held_.push_back(std::exchange(open_, {}));
}

void RowGroupCutter::end() {
  if (open_.rows > 0) end_group();
  ended_ = true;
}

bool RowGroupCutter::is_ready() const {
  return !held_.empty() &&
         (ended_ || held_rows_ - oldest().rows >= look_ahead_rows ||
          held_weight_ - oldest().weight >= look_ahead_weight || held_.size() > look_ahead_groups);
}

InputGroup RowGroupCutter::pop() {
  InputGroup group = std::move(held_.front());
  held_.pop_front();
  held_rows_ -= group.rows;
  held_weight_ -= group.weight;
  popped_rows_ += group.rows;
  return group;
}

Survey RowGroupCutter::survey(u64 most_rows, ThreadPool& pool) const {
  most_rows =
      std::min(most_rows, std::max<u64>(most_surveyed_values / (schema_.children.size() + 1), tile_size));
  std::vector<Slice> slices;
  u64 rows = 0;
  u64 weight = 0;
  for (auto group = held_.begin(); group != held_.end() && weight < soft_group_weight / 2;
       weight += group++->weight) {
    for (Slice slice : group->slices) {
      slice.rows.end = std::min(slice.rows.end, slice.rows.begin + most_rows - rows);
      rows += slice.rows.size();
      if (slice.rows.size() > 0) slices.push_back(std::move(slice));
    }
  }
  const auto read = [&](u32 index) {
    return in_column(schema_.children[index].name,
                     [&] { return gather_column(schema_, index, slices).survey(); });
  };
  const u64 rows_to_come = ended_ ? held_rows_ : expected_growth * (popped_rows_ + held_rows_);
  return {static_cast<u32>(schema_.children.size()),
          read,
          static_cast<u32>(rows),
          {oldest().rows, rows_to_come},
          pool};
}

}  // namespace zipflow::detail
