#include "writer/table_writer.hpp"

#include <deque>

#include "base/thread_pool.hpp"
#include "encodings/decoded_size.hpp"
#include "format/container.hpp"
#include "writer/dictionaries.hpp"
#include "writer/forced_plans.hpp"
#include "writer/read_sets.hpp"
#include "writer/row_groups.hpp"
#include "writer/shared_tables.hpp"

namespace zipflow::detail {
namespace {

// Input that waits to be encoded.
constexpr u64 pending_weight_per_thread = 48 * mebibyte;

struct PendingGroup {
  PendingGroup(InputGroup rows, u64 number, bool others, std::shared_ptr<const TablePlan> table_plan)
      : input(std::move(rows)), index(number), has_others(others), plan(std::move(table_plan)) {}

  InputGroup input;
  u64 index;
  bool has_others;
  std::shared_ptr<const TablePlan> plan;
  Exchange exchange{plan->requests};

  RowGroup result{input.rows, std::vector<Chunk>(plan->requests.size())};
  std::vector<Bytes> chunks{plan->requests.size()};
  // By task. The pool would skip a failed job's other tasks, and later row groups wait for those.
  std::vector<std::exception_ptr> errors{plan->requests.size()};
  std::shared_ptr<ThreadPool::Job> job;
};

class TableWriter {
 public:
  TableWriter(Field schema, const ByteSink& sink, const PackOptions& options)
      : sink_(sink),
        options_(options),
        footer_{std::move(schema)},
        requests_(resolve_plans(footer_.schema, options.plans)),
        planner_(columns_to_plan(footer_.schema, requests_),
                 resolve_reads(footer_.schema, requests_, options.read_together), options),
        dictionaries_(footer_.schema),
        cutter_(footer_.schema, options.row_group_rows),
        turns_(footer_.schema.children.size()),
        pool_(options.threads) {
    write(write_header());
  }

  void add(const std::shared_ptr<const ArrowArray>& array) {
    check_batch(footer_.schema, *array);
    const auto batch =
        std::make_shared<const InputBatch>(InputBatch{array, dictionaries_.merge(footer_.schema, array)});
    for (u64 row = 0; row < static_cast<u64>(array->length);) {
      row += cutter_.take(batch, row);
      while (cutter_.is_ready()) start_group();
    }
  }

  PackProgress finish() && {
    cutter_.end();
    while (cutter_.is_ready()) start_group();
    while (!pending_.empty()) write_oldest();
    write_dictionaries();
    write_shared_tables();
    write(write_ending(footer_));
    return written_;
  }

 private:
  void start_group() {
    const std::shared_ptr<const TablePlan> plan = planner_.plan(
        cutter_.oldest().rows, [&](u64 rows, ThreadPool& pool) { return cutter_.survey(rows, pool); });
    prices_ = plan->prices;
    const bool has_others = cutter_.has_other_groups();
    const u64 index = footer_.row_groups.size() + pending_.size();
    PendingGroup& group = pending_.emplace_back(cutter_.pop(), index, has_others, plan);
    for (std::size_t column = 0; column < turns_.size(); ++column)
      turns_[column].enter(index, plan->allowances[column]);
    group.job = pool_.start(turns_.size(), [this, &group](std::size_t task) { run_task(group, task); });
    while (is_backlogged()) write_oldest();
  }

  bool is_backlogged() const {
    if (pending_.size() < 2) return pending_.size() >= pool_.size();
    u64 weight = 0;
    for (const PendingGroup& group : pending_) weight += group.input.weight;
    return weight > pool_.size() * pending_weight_per_thread || pending_.size() > 2 * pool_.size();
  }

  void run_task(PendingGroup& group, std::size_t task) {
    const u32 column = group.exchange.order()[task];
    try {
      in_column(footer_.schema.children[column].name, [&] { encode_chunk(group, column); });
    } catch (...) {
      group.errors[task] = std::current_exception();
    }
    group.exchange.leave(column);
    turns_[column].leave(group.index);
  }

  void encode_chunk(PendingGroup& group, u32 column) {
    const ChunkSite site{column,         group.index,   group.has_others, group.plan->requests[column],
                         group.exchange, turns_[column]};
    Chunk& chunk = group.result.columns[column];
    chunk.array = gather_column(footer_.schema, column, group.input.slices)
                      .encode({requests_, group.plan->column_prices[column], &site});
    group.chunks[column] = lay_out(chunk);
  }

  void write_oldest() {
    PendingGroup& group = pending_.front();
    pool_.wait(*group.job);
    for (const std::exception_ptr& error : group.errors) {
      if (error) std::rethrow_exception(error);
    }
    for (std::size_t i = 0; i < group.chunks.size(); ++i) {
      Chunk& chunk = group.result.columns[i];
      write_chunk(chunk, std::move(group.chunks[i]), decoded_size(chunk.array, footer_.schema.children[i]));
    }
    written_.rows += group.result.rows;
    footer_.row_groups.push_back(std::move(group.result));
    pending_.pop_front();
    if (options_.progress) options_.progress(written_);
  }

  void write_dictionaries() {
    const std::vector<const Field*> fields = dictionary_fields(footer_.schema);
    std::vector<Column> columns = std::move(dictionaries_).finish();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      Chunk& chunk = footer_.dictionaries.emplace_back(
          Chunk{.array = std::move(columns[i]).encode({requests_, prices_})});
      write_chunk(chunk, lay_out(chunk), decoded_size(chunk.array, *fields[i]));
    }
  }

  void write_shared_tables() {
    std::vector<Bytes> chunks = encode_shared_tables(footer_, prices_, pool_);
    for (std::size_t i = 0; i < chunks.size(); ++i)
      write_chunk(footer_.tables[i].chunk, std::move(chunks[i]), decoded_size(footer_.tables[i]));
  }

  // Keeps the file as large as readers ask of one that decodes to so much.
  void write_chunk(Chunk& chunk, Bytes bytes, u64 decoded_bytes) {
    const u64 least = least_file_size(decoded_bytes_ += decoded_bytes);
    if (written_.stored_bytes + bytes.size() < least) pad(chunk, bytes, least - written_.stored_bytes);
    write(bytes);
  }

  void write(std::span<const u8> bytes) {
    sink_(std::as_bytes(bytes));
    written_.stored_bytes += bytes.size();
  }

  const ByteSink& sink_;
  const PackOptions& options_;
  Footer footer_;
  Requests requests_;
  TablePlanner planner_;
  Prices prices_;
  Dictionaries dictionaries_;
  RowGroupCutter cutter_;
  std::vector<Turns> turns_;  // by column
  PackProgress written_;
  u64 decoded_bytes_ = 0;
  std::deque<PendingGroup> pending_;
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
