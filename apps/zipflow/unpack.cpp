// `zipflow unpack`: writes a packed table as Parquet, Arrow IPC or CSV, a row group at a time.
#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>

#include <filesystem>

#include "arrow_bridge.hpp"
#include "commands.hpp"
#include "csv/writer.hpp"
#include "process.hpp"
#include "text.hpp"
#include "zipflow/output_file.hpp"

namespace zipflow::cli {
namespace {

// Arrow's writers close their stream in destructors too, so only `commit` makes the file appear.
class AtomicOutput : public arrow::io::OutputStream {
 public:
  AtomicOutput(const std::string& path, bool overwrite) : file_(path, overwrite) {}

  arrow::Status Write(const void* data, std::int64_t size) override {
    try {
      file_.write({static_cast<const std::byte*>(data), static_cast<std::size_t>(size)});
    } catch (...) {
      failure_ = std::current_exception();
      return arrow::Status::IOError("the output failed");
    }
    size_ += size;
    return arrow::Status::OK();
  }
  arrow::Result<std::int64_t> Tell() const override { return size_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }
  void commit() {
    rethrow_failure();
    file_.commit();
  }

 private:
  OutputFile file_;
  std::int64_t size_ = 0;
  std::exception_ptr failure_;
};

using OutputPtr = std::shared_ptr<arrow::io::OutputStream>;

void check_parquet_column(const arrow::Field& field, const arrow::Status& status) {
  if (status.ok()) return;
  fail("column {} of type {} cannot be written as Parquet ({}); .arrow holds every type",
       in_quotes(field.name()), field.type()->ToString(), status.message());
}

void write_parquet(const BatchSource& source, const OutputPtr& output) {
  const auto properties = parquet::WriterProperties::Builder()
                              .compression(arrow::Compression::ZSTD)
                              ->enable_page_checksum()
                              ->build();
  const auto arrow_properties = parquet::ArrowWriterProperties::Builder().store_schema()->build();
  // Arrow does not say which column it refuses, so try each alone.
  for (const auto& field : source.schema->fields()) {
    const arrow::Schema alone({field});
    std::shared_ptr<parquet::SchemaDescriptor> converted;
    check_parquet_column(*field,
                         parquet::arrow::ToParquetSchema(&alone, *properties, *arrow_properties, &converted));
  }
  const auto writer = unwrap(parquet::arrow::FileWriter::Open(*source.schema, arrow::default_memory_pool(),
                                                              output, properties, arrow_properties));
  while (const BatchPtr batch = source.next()) {
    check(writer->NewRowGroup());
    for (int i = 0; i < batch->num_columns(); ++i) {
      check_parquet_column(*source.schema->field(i), writer->WriteColumnChunk(*batch->column(i)));
    }
  }
  check(writer->Close());
}

void write_ipc(const BatchSource& source, const OutputPtr& output) {
  const auto writer = unwrap(arrow::ipc::MakeFileWriter(output, source.schema));
  while (const BatchPtr batch = source.next()) check(writer->WriteRecordBatch(*batch));
  check(writer->Close());
}

using Writer = void (*)(const BatchSource&, const OutputPtr&);

Writer choose_writer(const std::string& path) {
  const std::string extension = lowercase(std::filesystem::path(path).extension().string());
  if (extension == ".parquet") return write_parquet;
  if (extension == ".arrow") return write_ipc;
  if (extension == ".csv") return csv::write;
  throw UsageError(path + ": the output's name must end in .parquet, .arrow or .csv");
}

// Returns the number of rows.
std::uint64_t unpack_table(const UnpackArguments& arguments, Writer write) {
  LoadOptions options = arguments.options;
  options.device = Device::cpu();
  const Table table = Table::open(arguments.input);
  const SchemaPtr stored_schema = import_schema(table.batches(options));
  // Arrow's Parquet writer cannot take nested views. It takes offsets in their place, and still records the
  // stored types, so that they read back as views.
  options.views_as_offsets = write != write_ipc;
  BatchReader reader = table.batches(options);
  const SchemaPtr loaded_schema = import_schema(reader);

  Progress progress;
  std::uint64_t rows = 0;
  const auto next = [&]() -> BatchPtr {
    progress.update("unpacking", rows);
    const std::optional<Batch> batch = reader.next();
    if (!batch) return nullptr;
    rows += batch->rows();
    return import_batch(*batch, loaded_schema);
  };

  defer_interrupts();
  const auto output = std::make_shared<AtomicOutput>(arguments.output, arguments.overwrite);
  try {
    at_place(arguments.input, [&] { write({stored_schema, next}, output); });
  } catch (const std::exception&) {
    output->rethrow_failure();
    throw;
  }
  output->commit();
  return rows;
}

}  // namespace

void run_unpack(const UnpackArguments& arguments) {
  const Writer write = choose_writer(arguments.output);
  check_output(arguments.output, {arguments.input}, arguments.overwrite);
  const Stopwatch stopwatch;
  const std::uint64_t rows = unpack_table(arguments, write);
  fmt::print("{}: {}, {}, in {:.2f} s\n", printable(arguments.output), format_count(rows, "row"),
             format_bytes(std::filesystem::file_size(arguments.output)), stopwatch.seconds());
}

}  // namespace zipflow::cli
