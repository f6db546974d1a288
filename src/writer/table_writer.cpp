#include "writer/table_writer.hpp"

#include <deque>

#include "base/thread_pool.hpp"
#include "format/container.hpp"
#include "writer/dictionaries.hpp"
#include "writer/forced_plans.hpp"

namespace zipflow::detail {
namespace {

// A row group ends at the first tile boundary past the soft limit, and before a row that would pass the hard
// one.
constexpr u64 soft_group_weight = 128 * mebibyte;
constexpr u64 hard_group_weight = 256 * mebibyte;
// Input that waits to be encoded.
constexpr u64 pending_weight_per_thread = 48 * mebibyte;

struct Batch {
  std::shared_ptr<const ArrowArray> array;
  Remaps remaps;
};

struct Slice {
  std::shared_ptr<const Batch> batch;
  Rows rows;
};

struct PendingGroup {
  std::vector<Slice> slices;
  u64 weight = 0;
  RowGroup result;
  std::vector<Bytes> chunks;
  std::shared_ptr<ThreadPool::Job> job;
};

class TableWriter {
 public:
  TableWriter(Field schema, const ByteSink& sink, const PackOptions& options)
      : sink_(sink),
        options_(options),
        footer_{std::move(schema)},
        requests_(resolve_plans(footer_.schema, options.plans)),
        dictionaries_(footer_.schema),
        pool_(options.threads) {
    if (options.row_group_rows == 0) fail(ErrorCode::invalid_argument, "a row group needs at least one row");
    write(write_header());
  }

  void add(const std::shared_ptr<const ArrowArray>& array) {
    check_batch(footer_.schema, *array);
    const ArrayReader table(footer_.schema, *array);
    const auto batch =
        std::make_shared<const Batch>(Batch{array, dictionaries_.merge(footer_.schema, array)});
    for (u64 row = 0; row < table.length();) {
      const u64 rows = open_->result.rows;
      const u64 room = std::min<u64>(tile_size - rows % tile_size, options_.row_group_rows - rows);
      row += take(batch, {row, std::min(row + room, table.length())});
    }
  }

  PackProgress finish() && {
    end_group();
    while (!pending_.empty()) write_oldest();
    for (Column& values : std::move(dictionaries_).finish()) {
      write(lay_out(footer_.dictionaries.emplace_back(Chunk{.array = std::move(values).encode(requests_)})));
    }
    write(write_ending(footer_));
    return written_;
  }

 private:
  // Adds as many of `rows`, which lie within one tile, as fit. Ends the group if it is full.
  u64 take(const std::shared_ptr<const Batch>& batch, Rows rows) {
    const ArrayReader table(footer_.schema, *batch->array);
    u64 weight = weigh_batch(table, rows);
    while (rows.size() > 1 && open_->weight + weight > hard_group_weight) {
      rows.end -= rows.size() / 2;
      weight = weigh_batch(table, rows);
    }
    if (open_->weight + weight > hard_group_weight) end_group();

    PendingGroup& group = *open_;
    if (group.slices.empty() || group.slices.back().batch != batch) group.slices.push_back({batch, rows});
    group.slices.back().rows.end = rows.end;
    group.result.rows += rows.size();
    group.weight += weight;
    if (group.result.rows == options_.row_group_rows ||
        (group.result.rows % tile_size == 0 && group.weight >= soft_group_weight)) {
      end_group();
    }
    return rows.size();
  }

  void end_group() {
    if (open_->result.rows == 0) return;
    PendingGroup& group = *pending_.emplace_back(std::exchange(open_, std::make_unique<PendingGroup>()));
    const std::size_t columns = footer_.schema.children.size();
    group.result.columns.resize(columns);
    group.chunks.resize(columns);
    group.job = pool_.start(columns, [this, &group](std::size_t column) {
      in_column(footer_.schema.children[column].name, [&] { encode_chunk(group, column); });
    });
    while (is_backlogged()) write_oldest();
  }

  bool is_backlogged() const {
    if (pending_.size() < 2) return pending_.size() >= pool_.size();
    u64 weight = 0;
    for (const auto& group : pending_) weight += group->weight;
    return weight > pool_.size() * pending_weight_per_thread || pending_.size() > 2 * pool_.size();
  }

  void encode_chunk(PendingGroup& group, std::size_t index) const {
    Column column(footer_.schema.children[index]);
    for (const Slice& slice : group.slices) {
      const ArrayReader table(footer_.schema, *slice.batch->array);
      column.append(table.child(index), table.inner_rows(slice.rows), slice.batch->remaps);
    }
    Chunk& chunk = group.result.columns[index];
    chunk.array = std::move(column).encode(requests_);
    group.chunks[index] = lay_out(chunk);
  }

  void write_oldest() {
    PendingGroup& group = *pending_.front();
    pool_.wait(*group.job);
    for (const Bytes& chunk : group.chunks) write(chunk);
    written_.rows += group.result.rows;
    footer_.row_groups.push_back(std::move(group.result));
    pending_.pop_front();
    if (options_.progress) options_.progress(written_);
  }

  void write(std::span<const u8> bytes) {
    sink_(std::as_bytes(bytes));
    written_.stored_bytes += bytes.size();
  }

  const ByteSink& sink_;
  const PackOptions& options_;
  Footer footer_;
  Requests requests_;
  Dictionaries dictionaries_;
  PackProgress written_;
  std::unique_ptr<PendingGroup> open_ = std::make_unique<PendingGroup>();
  std::deque<std::unique_ptr<PendingGroup>> pending_;
  ThreadPool pool_;
};

}  // namespace

PackProgress write_table(InputStream& input, const ByteSink& sink, const PackOptions& options) {
  try {
    TableWriter writer(input.schema(), sink, options);
    while (const std::shared_ptr<const ArrowArray> batch = input.next()) writer.add(batch);
    return std::move(writer).finish();
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::out_of_memory, "out of memory");
  }
}

}  // namespace zipflow::detail
