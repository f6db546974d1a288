// One file is open at a time, and no reader holds more than a few batches, so memory does not grow with the
// table.
#include "input.hpp"

#include <arrow/adapters/orc/adapter.h>
#include <arrow/buffer.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/util/thread_pool.h>

#include <filesystem>
#include <fstream>

#include "csv/reader.hpp"
#include "parquet_input.hpp"
#include "text.hpp"
#include "verify.hpp"

namespace zipflow::cli {
namespace {

using FilePtr = std::shared_ptr<arrow::io::ReadableFile>;

enum class Format { parquet, ipc_file, ipc_stream, orc, csv };

FilePtr open_file(const std::string& path) {
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (error) fail("{}", error.message());
  if (is_directory(status)) fail("is a folder; name the files in it");
  if (!is_regular_file(status)) fail("is not a regular file; save the data to one first");
  return unwrap(arrow::io::ReadableFile::Open(path));
}

Format detect_format(const std::string& path) {
  const std::string head = unwrap(open_file(path)->Read(64))->ToString();
  if (head.empty()) fail("the file is empty");
  // A CSV header can start with ORC too, but has no control bytes.
  if (std::any_of(head.begin(), head.end(), [](unsigned char byte) { return byte < '\t'; })) {
    if (head.starts_with("PAR1")) return Format::parquet;
    if (head.starts_with("ARROW1")) return Format::ipc_file;
    if (head.starts_with("\xFF\xFF\xFF\xFF")) return Format::ipc_stream;
    if (head.starts_with("ORC")) return Format::orc;
  }
  // A damaged file gets its own reader's diagnosis, and is never taken for text.
  const std::string extension = extension_of(path);
  if (extension == ".parquet") return Format::parquet;
  if (extension == ".arrow" || extension == ".feather") return Format::ipc_file;
  if (extension == ".arrows") return Format::ipc_stream;
  if (extension == ".orc") return Format::orc;
  if (extension == ".zf") fail("is packed already; unpack it to .arrow to pack it again");
  return Format::csv;
}

BatchSource from_reader(const std::shared_ptr<arrow::RecordBatchReader>& reader) {
  return {reader->schema(), [reader] { return unwrap(reader->Next()); }};
}

// IPC buffers reach us as the file has them, so their offsets could point anywhere.
BatchSource validated(BatchSource source) {
  return {source.schema, [next = std::move(source.next)] {
            BatchPtr batch = next();
            if (batch) validate(*batch);
            return batch;
          }};
}

BatchSource open_ipc(const FilePtr& file, Format format, bool use_threads) {
  auto options = arrow::ipc::IpcReadOptions::Defaults();
  options.use_threads = use_threads;
  if (format == Format::ipc_stream) {
    return validated(from_reader(unwrap(arrow::ipc::RecordBatchStreamReader::Open(file, options))));
  }
  const auto reader = unwrap(arrow::ipc::RecordBatchFileReader::Open(file, options));
  return validated({reader->schema(), [reader, index = 0]() mutable {
                      return index < reader->num_record_batches() ? unwrap(reader->ReadRecordBatch(index++))
                                                                  : nullptr;
                    }});
}

BatchSource open_orc(const FilePtr& file) {
  const std::shared_ptr reader =
      unwrap(arrow::adapters::orc::ORCFileReader::Open(file, arrow::default_memory_pool()));
  const std::shared_ptr batches = unwrap(reader->GetRecordBatchReader(batch_rows, {}));
  // The batches borrow from the reader.
  return {unwrap(reader->ReadSchema()), [reader, batches] { return unwrap(batches->Next()); }};
}

std::string describe(const arrow::Field& field) {
  return fmt::format("{} of type {}", in_quotes(field.name()), field.type()->ToString());
}

// A column may hold nulls if it may in either.
SchemaPtr merge_schemas(const SchemaPtr& first, const std::string& first_path, const arrow::Schema& other) {
  if (other.num_fields() != first->num_fields()) {
    fail("has {}, but {} has {}", format_count(other.num_fields(), "column"), first_path,
         first->num_fields());
  }
  arrow::FieldVector fields = first->fields();
  for (int i = 0; i < other.num_fields(); ++i) {
    const arrow::Field& field = *other.field(i);
    if (field.name() != fields[i]->name() || !field.type()->Equals(fields[i]->type())) {
      fail("column {} is {}, but in {} it is {}", i + 1, describe(field), first_path, describe(*fields[i]));
    }
    if (field.nullable()) fields[i] = fields[i]->WithNullable(true);
  }
  return arrow::schema(fields, first->metadata());
}

}  // namespace

bool is_packed(const std::string& path) {
  constexpr std::string_view magic = "\x89ZFLOW";
  std::error_code ignored;
  if (extension_of(path) == ".zf" || !std::filesystem::is_regular_file(path, ignored)) return true;
  std::string head(magic.size(), '\0');
  std::ifstream(path, std::ios::binary).read(head.data(), head.size());
  return head == magic;
}

Path path_for(const std::string& input, const std::vector<std::string>& more_inputs) {
  std::error_code ignored;
  if (!more_inputs.empty() || std::filesystem::is_directory(input, ignored)) return Path::parquet;
  if (is_packed(input)) return Path::packed;
  return at_place(input, [&] { return detect_format(input); }) == Format::parquet ? Path::parquet
                                                                                  : Path::live;
}

BatchSource open_inputs(const std::vector<std::string>& paths, const csv::Options& csv_options,
                        unsigned threads, Progress& progress, std::vector<std::string>& notes) {
  if (threads > 0) check(arrow::SetCpuThreadPoolCapacity(static_cast<int>(threads)));

  std::vector<Format> formats;
  std::vector<std::string> csv_paths;
  for (const std::string& path : paths) {
    formats.push_back(at_place(path, [&] { return detect_format(path); }));
    if (formats.back() == Format::csv) csv_paths.push_back(path);
  }
  const auto open_csv = csv::survey_files(csv_paths, csv_options, progress, notes);

  const auto open = [=](std::size_t i) {
    return with_place(paths[i], at_place(paths[i], [&] {
                        if (formats[i] == Format::csv) return open_csv(paths[i]);
                        const FilePtr file = open_file(paths[i]);
                        if (formats[i] == Format::parquet)
                          return open_parquet(file, arrow::GetCpuThreadPoolCapacity());
                        if (formats[i] == Format::orc) return open_orc(file);
                        return open_ipc(file, formats[i], threads != 1);
                      }));
  };
  SchemaPtr schema = open(0).schema;
  for (std::size_t i = 1; i < paths.size(); ++i) {
    schema = at_place(paths[i], [&] { return merge_schemas(schema, paths[0], *open(i).schema); });
  }
  return {schema, chain(paths.size(), open)};
}

}  // namespace zipflow::cli
