#include "scan/cpu/cpu_engine.hpp"

#include "base/stop.hpp"
#include "device/recorder.hpp"
#include "encodings/dict/dict.hpp"
#include "encodings/shared/shared.hpp"
#include "encodings/tables.hpp"
#include "runtime/cpu_executor.hpp"
#include "runtime/loader.hpp"
#include "scan/cpu/accumulator.hpp"
#include "scan/cpu/column_writer.hpp"
#include "scan/cpu/slice_reader.hpp"
#include "scan/key_sets.hpp"

namespace zipflow::detail::scans {
namespace {

// Fewer are copied sooner than threads start.
constexpr u64 least_threaded_rows = 1 << 18;

class CpuEngine final : public Engine {
 public:
  explicit CpuEngine(const Job& job) : job_(job), columns_(job.bound.columns()) {
    common_.constants = constants_on_host(job_.program(), job_, key_memory_);
    common_.tests = entry_tests(job_.bound);
    for (const u32 column : columns_) {
      const std::vector<NodeId>& tests = common_.tests[column];
      if (job_.field(column).has_dictionary())
        common_.dictionaries.try_emplace({column, none}, job_, common_.constants, tests,
                                         job_.input.dictionary(column));
    }
  }

  Groups aggregate(Run& run) override {
    std::mutex mutex;
    std::vector<std::unique_ptr<Accumulator>> idle;
    const auto take = [&] {
      const std::lock_guard lock(mutex);
      if (idle.empty()) return std::make_unique<Accumulator>(job_);
      std::unique_ptr<Accumulator> last = std::move(idle.back());
      idle.pop_back();
      return last;
    };
    const std::vector<NodeId> results = job_.bound.results();
    for_each_slice(run, [&](std::size_t, const Slice& slice, ChunkInputs& chunks) {
      std::unique_ptr<Accumulator> accumulator = take();
      const Claim claim = job_.budget.claim(Evaluator::working_bytes(job_.program(), results, slice.rows));
      for_each_match(slice, chunks, [&](Evaluator& evaluator, Tile, TileRows rows) {
        accumulator->add(evaluator, rows.size());
      });
      const std::lock_guard lock(mutex);
      idle.push_back(std::move(accumulator));
    });
    Groups groups;
    for (std::unique_ptr<Accumulator>& accumulator : idle) std::move(*accumulator).merge_into(groups);
    return groups;
  }

  OutputArray project(Run& run, Field& schema) override {
    const std::vector<NodeId>& outputs = job_.bound.outputs;
    std::vector<std::vector<ColumnWriter>> writers(outputs.size());
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      for (std::size_t left = run.slices.size(); left > 0; --left)
        writers[k].emplace_back(schema.children[k].type, job_.program().nodes[outputs[k]].form);
    }
    std::atomic<u64> length = 0;
    for_each_slice(run, [&](std::size_t index, const Slice& slice, ChunkInputs& chunks) {
      const Claim claim = job_.budget.claim(slice.rows * sizeof(u16));
      Matches matches;
      for_each_match(slice, chunks, [&](Evaluator&, Tile tile, TileRows rows) {
        matches.emplace_back(tile, std::vector<u16>(rows.begin(), rows.end()));
        length += rows.size();
      });
      for (std::size_t k = 0; k < outputs.size(); ++k)
        write(slice, chunks, matches, outputs[k], writers[k][index]);
    });

    OutputArray table{.length = length, .buffers = {{}}};
    std::vector<Claim> claims;
    ThreadPool pool(length < least_threaded_rows ? 1 : job_.options.threads);
    for (std::size_t k = 0; k < outputs.size(); ++k)
      table.children.push_back(ColumnWriter::join(schema.children[k], writers[k], job_.budget, claims, pool));
    return table;
  }

 private:
  using Matches = std::vector<std::pair<Tile, std::vector<u16>>>;

  void decode_tables(Run& run) {
    const Source& source = *job_.input.source();
    std::vector<Fetch> fetches = fetches_for(job_, run.slices, columns_, common_.tables);
    std::erase_if(common_.dictionaries, [&](const auto& entry) {
      return entry.first.second != none && !common_.tables.contains(entry.first.second);
    });
    run.stored_bytes = 0;
    for (const Fetch& fetch : fetches) run.stored_bytes += fetch.chunk().size;
    std::erase_if(fetches, std::not_fn(&Fetch::is_table));
    Work work = lay_out_tables(source.footer(), fetches, job_.budget.counted());
    LoadOptions options = job_.options;
    options.threads = threads_for(run);
    const Claim claim = job_.budget.claim(cpu_working_bytes(source, work, options.threads));
    run_on_cpu(source, work, options);
    common_.tables.merge(work.tables);

    for (const auto& [column, entries] : shared_dictionaries(job_, run.slices, columns_)) {
      const std::array inputs{
          Input{decoded_buffer(*entries).input, common_.tables.at(shared_index(*entries)).get()}};
      const StringTable table(*entries, 0, inputs);
      common_.dictionaries.try_emplace(
          {column, shared_index(*entries)}, job_, common_.constants, common_.tests[column],
          flat_strings(entries->count, table.offsets, table.bytes, entries->total));
    }
  }

  unsigned threads_for(const Run& run) const {
    return run.thrift == most_thrift ? 1 : std::max(thread_count(job_.options.threads) >> 2 * run.thrift, 1U);
  }

  template <class Visit>
  void for_each_slice(Run& run, const Visit& visit) {
    if (job_.input.source() != nullptr) decode_tables(run);
    Recorder* const recorder = Recorder::current();
    ThreadPool pool(std::clamp<u64>(run.slices.size(), 1, threads_for(run)));
    const auto job = pool.start(run.slices.size(), [&](std::size_t index) {
      const HostSpan span(Activity::decode, 0, recorder);
      ChunkInputs chunks(common_, run.slices[index]);
      visit(index, run.slices[index], chunks);
    });
    in_span(Activity::wait, [&] { pool.wait(*job); });
  }

  // Calls visit(evaluator, tile, rows) for each tile that has rows to keep.
  template <class Visit>
  void for_each_match(const Slice& slice, ChunkInputs& chunks, const Visit& visit) const {
    const Claim claim =
        job_.budget.claim(Evaluator::working_bytes(job_.program(), job_.bound.conditions, slice.rows));
    SliceReader reader(common_, slice, chunks);
    Evaluator evaluator(job_.program(), common_.constants, reader);
    for (u32 index = 0; index < tile_count(slice.rows); ++index) {
      throw_if_stopped(job_.options.stop);
      const Tile tile = tile_at(index, slice.rows);
      const TileRows rows = evaluator.filter(tile, job_.bound.conditions);
      if (!rows.empty()) visit(evaluator, tile, rows);
    }
  }

  // Outputs take turns, so that a wide table needs no more room than a narrow one.
  void write(const Slice& slice, ChunkInputs& chunks, const Matches& matches, NodeId output,
             ColumnWriter& writer) const {
    const Claim claim = job_.budget.claim(Evaluator::working_bytes(job_.program(), {&output, 1}, slice.rows));
    SliceReader reader(common_, slice, chunks);
    Evaluator evaluator(job_.program(), common_.constants, reader);
    for (const auto& [tile, rows] : matches) {
      throw_if_stopped(job_.options.stop);
      evaluator.look_at(tile, rows);
      writer.append(evaluator.value(output), rows.size(), job_.budget);
    }
  }

  const Job job_;
  const std::vector<u32> columns_;
  std::vector<Memory> key_memory_;
  Common common_{job_};
};

}  // namespace

std::unique_ptr<Engine> make_cpu_engine(const Job& job) { return std::make_unique<CpuEngine>(job); }

}  // namespace zipflow::detail::scans
