#include "output.hpp"

#include <arrow/array/array_dict.h>
#include <arrow/compute/cast.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "csv/writer.hpp"
#include "text.hpp"
#include "zipflow/error.hpp"
#include "zipflow/output_file.hpp"

namespace zipflow::cli {
namespace {

using Sink = std::function<void(std::string_view)>;

// No exception may cross Arrow's writers, so the sink's waits here. They close their stream in destructors
// too, so closing means nothing.
class SinkStream : public arrow::io::OutputStream {
 public:
  explicit SinkStream(Sink sink) : sink_(std::move(sink)) {}

  arrow::Status Write(const void* data, std::int64_t size) override {
    try {
      sink_({static_cast<const char*>(data), static_cast<std::size_t>(size)});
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

 private:
  Sink sink_;
  std::int64_t size_ = 0;
  std::exception_ptr failure_;
};

// No exception may cross the C stream, so the one that ends the input waits here until the library returns.
class InputReader : public arrow::RecordBatchReader {
 public:
  explicit InputReader(BatchSource source) : source_(std::move(source)) {}

  SchemaPtr schema() const override { return source_.schema; }

  arrow::Status ReadNext(BatchPtr* batch) override {
    try {
      throw_if_interrupted();
      *batch = source_.next();
      return arrow::Status::OK();
    } catch (...) {
      failure_ = std::current_exception();
      return arrow::Status::IOError("the input failed");
    }
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  BatchSource source_;
  std::exception_ptr failure_;
};

using OutputPtr = std::shared_ptr<arrow::io::OutputStream>;

void check_parquet_column(const arrow::Field& field, const arrow::Status& status) {
  if (status.ok()) return;
  fail("column {} of type {} cannot be written as Parquet ({}); .arrow holds every type",
       in_quotes(field.name()), field.type()->ToString(), status.message());
}

// Arrow would write the whole dictionary into every row group. The stored schema still has the column read
// back as a dictionary. A small one keeps its unused entries, and an ordered one its order.
ArrayPtr without_large_dictionary(ArrayPtr column) {
  constexpr std::int64_t most_entries_kept = 1 << 15;
  if (column->type_id() != arrow::Type::DICTIONARY) return column;
  const auto& coded = static_cast<const arrow::DictionaryArray&>(*column);
  const bool is_large = coded.dictionary()->length() > std::max(column->length(), most_entries_kept);
  if (!is_large || coded.dict_type()->ordered()) return column;
  return unwrap(arrow::compute::Cast(*column, coded.dict_type()->value_type()));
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
      check_parquet_column(*source.schema->field(i),
                           writer->WriteColumnChunk(*without_large_dictionary(batch->column(i))));
    }
  }
  check(writer->Close());
}

void write_ipc(const BatchSource& source, const OutputPtr& output) {
  const auto writer = unwrap(arrow::ipc::MakeFileWriter(output, source.schema));
  while (const BatchPtr batch = source.next()) check(writer->WriteRecordBatch(*batch));
  check(writer->Close());
}

void write_to(const Sink& sink, OutputFormat format, const BatchSource& source, const std::string& input,
              std::vector<std::string>& notes) {
  const auto stream = std::make_shared<SinkStream>(sink);
  try {
    at_place(input, [&] {
      if (format == OutputFormat::csv) return csv::write(source, stream, notes);
      format == OutputFormat::parquet ? write_parquet(source, stream) : write_ipc(source, stream);
    });
  } catch (const std::exception&) {
    stream->rethrow_failure();
    throw;
  }
  stream->rethrow_failure();
}

struct ReaderGone {};

void print_all(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(STDOUT_FILENO, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EPIPE) {
      throw ReaderGone{};
    } else if (errno != EINTR) {
      fail("standard output: {}", std::strerror(errno));
    }
  }
}

// A file's text must not steer a terminal.
void show_lines(std::string_view lines) {
  std::string shown;
  for (auto end = lines.find('\n'); end != std::string_view::npos; end = lines.find('\n')) {
    shown += printable(lines.substr(0, end)) + '\n';
    lines.remove_prefix(end + 1);
  }
  print_all(shown + printable(lines));
}

template <class Pack>
auto pack_with(const BatchSource& source, const std::string& input, const Pack& pack_stream) {
  const auto reader = std::make_shared<InputReader>(source);
  ArrowArrayStream stream;
  check(arrow::ExportRecordBatchReader(reader, &stream));
  try {
    return pack_stream(&stream);
  } catch (const Error& error) {
    reader->rethrow_failure();
    if (error.code() == ErrorCode::io) throw;  // it names the output
    fail("{}: {}", input, error.what());
  }
}

}  // namespace

std::optional<OutputFormat> output_format(const std::string& path) {
  const std::string extension = extension_of(path);
  if (extension == ".parquet") return OutputFormat::parquet;
  if (extension == ".arrow") return OutputFormat::ipc;
  if (extension == ".csv") return OutputFormat::csv;
  return std::nullopt;
}

void write_file(const BatchSource& source, const std::string& input, const std::string& output,
                OutputFormat format, bool overwrite, std::vector<std::string>& notes) {
  defer_interrupts();
  OutputFile file(output, overwrite);
  write_to([&](std::string_view bytes) { file.write(std::as_bytes(std::span(bytes))); }, format, source,
           input, notes);
  file.commit();
}

PackProgress write_packed(const BatchSource& source, const std::string& input, const std::string& output,
                          const PackOptions& options) {
  defer_interrupts();
  return pack_with(source, input, [&](ArrowArrayStream* stream) { return pack(stream, output, options); });
}

Table pack_in_memory(const BatchSource& source, const std::string& input, unsigned threads) {
  const auto bytes =
      std::make_shared<const std::vector<std::byte>>(pack_with(source, input, [&](ArrowArrayStream* stream) {
        return pack_to_memory(stream, {.threads = threads, .independent = true});
      }));
  return Table::open(*bytes, bytes);
}

void print_csv(const BatchSource& source, const std::string& input, std::vector<std::string>& notes) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    write_to(isatty(STDOUT_FILENO) != 0 ? show_lines : print_all, OutputFormat::csv, source, input, notes);
  } catch (const ReaderGone&) {  // NOLINT(bugprone-empty-catch): as `head` does once it has enough
  }
}

void print_written(const std::string& output, std::uint64_t rows, const Stopwatch& stopwatch) {
  fmt::print("{}: {}, {}, in {:.2f} s\n", printable(output), format_count(rows, "row"),
             format_bytes(std::filesystem::file_size(output)), stopwatch.seconds());
}

}  // namespace zipflow::cli
