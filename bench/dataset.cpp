// Generates and reads TPC-H tables, and copies them into the raw layout.
#include "dataset.hpp"

#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/table.h>
#include <arrow/util/thread_pool.h>
#include <fmt/core.h>
#include <parquet/arrow/reader.h>
#include <parquet/file_reader.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

#include "arrow_status.hpp"
#include "timing.hpp"

namespace zipflow::bench {
namespace {

std::filesystem::path find_generator() {
  if (auto program = find_program("tpchgen-cli", environment_variable("PATH") + ":" ZIPFLOW_VENV_BIN))
    return *program;
  throw std::runtime_error("tpchgen-cli is neither on PATH nor in .venv/bin; `make build` installs it");
}

// Where each chunk starts, and then the total, given each one's size.
template <class Size>
std::vector<std::size_t> chunk_starts(const arrow::ChunkedArray& column, const Size& size_of) {
  std::vector<std::size_t> starts(column.num_chunks() + 1);
  parallel_for(column.num_chunks(), [&](int chunk) { starts[chunk + 1] = size_of(*column.chunk(chunk)); });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

std::vector<std::size_t> first_rows(const arrow::ChunkedArray& column) {
  return chunk_starts(column, [](const arrow::Array& chunk) { return chunk.length(); });
}

// Keeps the low `width` bytes of each value.
HostBuffer copy_values(const arrow::ChunkedArray& column, std::size_t width) {
  const std::size_t stride = column.type()->byte_width();
  const auto rows = first_rows(column);
  HostBuffer values(rows.back() * width);
  parallel_for(column.num_chunks(), [&](int chunk) {
    const arrow::ArrayData& data = *column.chunk(chunk)->data();
    const std::uint8_t* from = data.buffers[1]->data() + data.offset * stride;
    std::byte* to = values.bytes().data() + rows[chunk] * width;
    if (stride == width) {
      std::memcpy(to, from, data.length * width);
      return;
    }
    for (std::int64_t row = 0; row < data.length; ++row)
      std::memcpy(to + row * width, from + row * stride, width);
  });
  return values;
}

template <class Strings>
std::pair<HostBuffer, HostBuffer> copy_strings(const arrow::ChunkedArray& column) {
  const auto rows = first_rows(column);
  const auto starts = chunk_starts(column, [](const arrow::Array& chunk) {
    const auto& strings = static_cast<const Strings&>(chunk);
    std::size_t size = 0;
    for (std::int64_t row = 0; row < strings.length(); ++row) size += strings.GetView(row).size();
    return size;
  });
  if (starts.back() > std::numeric_limits<std::int32_t>::max()) {
    throw std::runtime_error("a string column outgrows the raw layout's int32 offsets; lower --scale");
  }
  const HostBuffer offsets((rows.back() + 1) * sizeof(std::int32_t));
  const HostBuffer text(starts.back());
  parallel_for(column.num_chunks(), [&](int chunk) {
    const auto& strings = static_cast<const Strings&>(*column.chunk(chunk));
    auto* ends = reinterpret_cast<std::int32_t*>(offsets.bytes().data()) + rows[chunk] + 1;
    std::size_t end = starts[chunk];
    for (std::int64_t row = 0; row < strings.length(); ++row) {
      const std::string_view value = strings.GetView(row);
      std::memcpy(text.bytes().data() + end, value.data(), value.size());
      end += value.size();
      ends[row] = std::int32_t(end);
    }
  });
  return {offsets, text};
}

std::shared_ptr<arrow::DataType> raw_type(const std::shared_ptr<arrow::DataType>& type) {
  if (type->id() == arrow::Type::STRING_VIEW) return arrow::utf8();
  if (type->id() != arrow::Type::DECIMAL128) return type;
  const auto& decimal = static_cast<const arrow::DecimalType&>(*type);
  return must(arrow::Decimal64Type::Make(decimal.precision(), decimal.scale()));
}

std::filesystem::path generated(const std::filesystem::path& data, double scale, const std::string& table,
                                const std::string& format) {
  const auto folder = data / fmt::format("sf{:g}", scale);
  auto file = folder / (table + "." + format);
  if (exists(file)) return file;

  const Phase phase("generate " + file.string());
  create_directories(folder);
  const ScratchFolder scratch(folder);  // so that an interrupted run leaves no partial table to be reused
  run_program({find_generator(), format, "--quiet", "-s", fmt::format("{:g}", scale), "--tables=" + table,
               "--output-dir=" + scratch.path().string()});
  rename(scratch.path() / file.filename(), file);
  return file;
}

}  // namespace

std::filesystem::path tpch_file(const std::filesystem::path& data, double scale, const std::string& table) {
  return generated(data, scale, table, "parquet");
}

std::filesystem::path tpch_text_file(const std::filesystem::path& data, double scale,
                                     const std::string& table) {
  return generated(data, scale, table, "tbl");
}

std::shared_ptr<arrow::Table> read_parquet(const std::filesystem::path& path, unsigned threads) {
  must(arrow::SetCpuThreadPoolCapacity(int(threads)));
  parquet::ArrowReaderProperties properties(/*use_threads=*/threads > 1);
  properties.set_batch_size(128 * 1024);
  const auto metadata = parquet::ParquetFileReader::OpenFile(path)->metadata();
  std::vector<std::shared_ptr<arrow::Table>> groups(metadata->num_row_groups());
  const auto read_group = [&](std::size_t group) {
    parquet::arrow::FileReaderBuilder builder;
    must(builder.OpenFile(path, /*memory_map=*/false, parquet::default_reader_properties(), metadata));
    const auto reader = must(builder.properties(properties)->Build());
    groups[group] = must(must(reader->GetRecordBatchReader({int(group)}))->ToTable());
  };
  parallel_for(groups.size(), read_group, threads);
  return must(arrow::ConcatenateTables(groups));
}

std::uint64_t parquet_rows(const std::filesystem::path& path) {
  return parquet::ParquetFileReader::OpenFile(path)->metadata()->num_rows();
}

std::shared_ptr<arrow::Table> borrow_column(const std::string& name, Bytes values, unsigned width) {
  auto type = arrow::fixed_size_binary(int(width));
  for (const auto& integer : arrow::UnsignedIntTypes()) {
    if (integer->byte_width() == int(width)) type = integer;
  }
  const auto data = arrow::ArrayData::Make(type, values.size() / width,
                                           {nullptr, arrow::Buffer::Wrap(values.data(), values.size())}, 0);
  return arrow::Table::Make(arrow::schema({arrow::field(name, type)}), {arrow::MakeArray(data)});
}

void export_stream(const std::shared_ptr<arrow::Table>& table, ArrowArrayStream* out) {
  must(arrow::ExportRecordBatchReader(std::make_shared<arrow::TableBatchReader>(table), out));
}

std::vector<RawBuffer> rows_of(RawBuffers buffers, std::uint64_t first, std::uint64_t rows) {
  std::vector<RawBuffer> parts(buffers.begin(), buffers.end());
  for (std::size_t index = 0; index < parts.size(); ++index) {
    RawBuffer& part = parts[index];
    const bool is_offsets = holds_offsets(buffers, index);
    part.memory = part.memory.part(first * part.width, (rows + (is_offsets ? 1 : 0)) * part.width);
    if (!is_offsets) continue;
    const auto* offsets = reinterpret_cast<const std::int32_t*>(part.bytes().data());
    HostBuffer& text = parts[++index].memory;
    text = text.part(offsets[0], offsets[rows] - offsets[0]);
  }
  return parts;
}

Dataset::Dataset(const std::filesystem::path& parquet) : name(parquet.stem()) {
  const Phase phase("read " + parquet.string() + " and lay it out raw");
  source = read_parquet(parquet, core_count());
  rows = source->num_rows();
  columns = source->ColumnNames();
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const arrow::ChunkedArray& column = *source->column(int(index));
    const auto type = raw_type(column.type());
    if (column.null_count() > 0 || (type->id() != arrow::Type::STRING && type->byte_width() <= 0)) {
      throw std::runtime_error(fmt::format("{}: {} is not a TPC-H column", parquet.string(), columns[index]));
    }
    if (type->id() == arrow::Type::STRING) {
      const auto [offsets, text] = column.type()->id() == arrow::Type::STRING
                                       ? copy_strings<arrow::StringArray>(column)
                                       : copy_strings<arrow::StringViewArray>(column);
      buffers.push_back({columns[index] + ".offsets", index, sizeof(std::int32_t), offsets});
      buffers.push_back({columns[index] + ".bytes", index, 1, text});
    } else {
      const unsigned width = type->byte_width();
      buffers.push_back({columns[index], index, width, copy_values(column, width)});
    }
  }
}

RawBuffers Dataset::buffers_of(std::size_t column) const {
  const auto belongs = [&](const RawBuffer& buffer) { return buffer.column == column; };
  const auto first = std::find_if(buffers.begin(), buffers.end(), belongs);
  return {first, std::find_if_not(first, buffers.end(), belongs)};
}

std::shared_ptr<arrow::Table> Dataset::raw_table(RawBuffers others, std::uint64_t their_rows) const {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  arrow::BufferVector borrowed{nullptr};
  for (std::size_t index = 0; index < others.size(); ++index) {
    borrowed.push_back(arrow::Buffer::Wrap(others[index].bytes().data(), others[index].bytes().size()));
    if (holds_offsets(others, index)) continue;
    const auto field = source->field(int(others[index].column));
    fields.push_back(field->WithType(raw_type(field->type())));
    arrays.push_back(
        arrow::MakeArray(arrow::ArrayData::Make(fields.back()->type(), their_rows, borrowed, 0)));
    borrowed = {nullptr};
  }
  return arrow::Table::Make(arrow::schema(fields), arrays);
}

}  // namespace zipflow::bench
