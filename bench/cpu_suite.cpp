// The `cpu` suite: a table in memory to a file and back, beside Parquet with zstd. The peer is the libparquet
// that pyarrow calls, with pyarrow's default settings.
#include <arrow/array/array_base.h>
#include <arrow/c/bridge.h>
#include <arrow/config.h>
#include <arrow/io/file.h>
#include <arrow/table.h>
#include <arrow/util/thread_pool.h>
#include <fmt/core.h>
#include <parquet/arrow/writer.h>

#include <atomic>
#include <cstring>

#include "arrow_status.hpp"
#include "dataset.hpp"
#include "suites.hpp"
#include "zipflow/pack.hpp"
#include "zipflow/table.hpp"

namespace zipflow::bench {
namespace {

using Path = std::filesystem::path;
using TablePointer = std::shared_ptr<arrow::Table>;

constexpr std::int64_t pyarrow_row_group_rows = 1024 * 1024;

void write_parquet(const TablePointer& table, const Path& path, unsigned threads) {
  must(arrow::SetCpuThreadPoolCapacity(int(threads)));
  const auto file = must(arrow::io::FileOutputStream::Open(path));
  const auto writer = must(parquet::arrow::FileWriter::Open(
      *table->schema(), arrow::default_memory_pool(), file,
      parquet::WriterProperties::Builder().compression(parquet::Compression::ZSTD)->build(),
      parquet::ArrowWriterProperties::Builder().store_schema()->set_use_threads(threads > 1)->build()));
  if (threads == 1) {
    must(writer->WriteTable(*table, pyarrow_row_group_rows));
  } else {  // pyarrow writes on one thread, but the library can share out the columns of a batch
    for (const auto& batch : must(arrow::TableBatchReader(table).ToRecordBatches())) {
      must(writer->WriteRecordBatch(*batch));
    }
  }
  must(writer->Close());
  must(file->Close());
}

void write_zipflow(const TablePointer& table, const Path& path, unsigned threads) {
  ArrowArrayStream stream{};
  export_stream(table, &stream);
  pack(&stream, path, {.threads = threads});
}

TablePointer read_zipflow(const Path& path, unsigned threads) {
  const Batch batch = Table::open(path).load({.device = Device::cpu(), .threads = threads});
  ArrowSchema schema{};
  ArrowDeviceArray array{};
  batch.export_schema(&schema);
  batch.export_array(&array);
  return must(arrow::Table::FromRecordBatches({must(arrow::ImportRecordBatch(&array.array, &schema))}));
}

struct Subject {
  std::string name;
  void (*write)(const TablePointer&, const Path&, unsigned threads);
  TablePointer (*read)(const Path&, unsigned threads);
  std::string method;
};

// The same values, in one choice of Arrow types.
struct Typed {
  std::string types;
  TablePointer table;
};

bool same_values(const arrow::Table& left, const arrow::Table& right) {
  if (!left.schema()->Equals(*right.schema())) return false;
  std::atomic<bool> same = true;
  parallel_for(left.num_columns(), [&](int column) {
    if (!left.column(column)->Equals(*right.column(column))) same = false;
  });
  return same;
}

// The next read may well be given the same memory.
void poison(const arrow::Table& table) {
  for (const auto& column : table.columns()) {
    for (const auto& chunk : column->chunks()) {
      for (const auto& buffer : chunk->data()->buffers) {
        if (buffer && buffer->size() > 0) {
          std::memset(const_cast<std::uint8_t*>(buffer->data()), poison_byte, buffer->size());
        }
      }
    }
  }
}

Result measure_pack(const Subject& subject, const TablePointer& table, const Path& path, unsigned threads,
                    unsigned runs) {
  const Timing timing = repeat(runs, [&] {
    remove(path);
    return wall_ms([&] { subject.write(table, path, threads); });
  });
  return {.timing = timing,
          .stored_bytes = file_size(path),
          .verified = same_values(*subject.read(path, core_count()), *table)};
}

Result measure_decode(const Subject& subject, const TablePointer& table, const Path& path, unsigned threads,
                      unsigned runs) {
  remove(path);
  subject.write(table, path, core_count());
  TablePointer output;
  const Timing timing = repeat(runs, [&] {
    if (output) poison(*output);
    output.reset();
    return wall_ms([&] { output = subject.read(path, threads); });
  });
  return {.timing = timing, .stored_bytes = file_size(path), .verified = same_values(*output, *table)};
}

struct Operation {
  const char* name;
  decltype(&measure_pack) measure;
};

// Both subjects get the types that are faster for the peer, judged on one row group.
const Typed& best_for(const Subject& peer, const Operation& operation, const Typed& one, const Typed& other,
                      const Path& path) {
  const auto time = [&](const Typed& typed) {
    return operation.measure(peer, typed.table->Slice(0, pyarrow_row_group_rows), path, 1, 3).timing.min_ms;
  };
  return time(one) < time(other) ? one : other;
}

std::vector<unsigned> thread_counts(const Settings& settings) {
  if (!settings.threads.empty()) return settings.threads;
  std::vector<unsigned> counts;
  for (unsigned count = 1; count <= core_count(); count *= 2) counts.push_back(count);
  return counts;
}

void run_table(const Settings& settings, const std::string& table, Report& report) {
  const Subject ours{"zipflow", write_zipflow, read_zipflow,
                     "packing syncs the file; decoding checks checksums"};
  const Subject peer{"pyarrow", write_parquet, read_parquet,
                     fmt::format("libparquet {} called from C++ with pyarrow's defaults and zstd; no sync",
                                 arrow::GetBuildInfo().version_string)};
  const double scale = settings.scale.value_or(1);
  const Dataset data(tpch_file(settings.data, scale, table));
  const Typed as_read{"decimal128, string_view", data.source};
  const Typed raw{"decimal64, string", data.raw_table()};
  const ScratchFolder scratch(settings.data);
  const Path path = scratch.path() / "table";
  report.set_context({.scale = scale, .rows = data.rows});

  for (const Operation& operation : {Operation{"pack", measure_pack}, Operation{"decode", measure_decode}}) {
    const Phase phase(fmt::format("{} {} on the CPU", operation.name, table));
    const Typed& typed = best_for(peer, operation, as_read, raw, path);
    for (const unsigned threads : thread_counts(settings)) {
      for (const Subject* subject : {&ours, &peer}) {
        if (!settings.wants(subject->name)) continue;
        report.add({"cpu", fmt::format("{}/{}/{}", table, operation.name, threads), subject->name}, [&] {
          Result result = operation.measure(*subject, typed.table, path, threads, settings.runs);
          result.raw_bytes = total_bytes(data.buffers);
          result.fields = {{"threads", threads}, {"types", typed.types}, {"method", subject->method}};
          return result;
        });
      }
    }
  }
}

}  // namespace

void run_cpu_suite(const Settings& settings, Report& report) {
  for (const std::string& table : settings.tables) run_table(settings, table, report);
}

}  // namespace zipflow::bench
