// Checking Arrow arrays: that they are well formed, and that a GPU's are the CPU's to the bit.
#include "verify.hpp"

#include <arrow/array/array_base.h>
#include <arrow/compute/cast.h>
#include <arrow/table.h>
#include <arrow/util/thread_pool.h>

#include "parquet_table.hpp"
#include "text.hpp"
#include "unpacked.hpp"

namespace zipflow::cli {
namespace {

using Retype = TypePtr(const TypePtr&);

arrow::FieldVector retyped(arrow::FieldVector fields, Retype retype) {
  for (auto& field : fields) field = field->WithType(retype(field->type()));
  return fields;
}

// A type of the same layout, but for what `retype` makes of the types within.
TypePtr retyped_within(const TypePtr& type, Retype retype) {
  const arrow::FieldVector fields = retyped(type->fields(), retype);
  switch (type->id()) {
    case arrow::Type::EXTENSION:
      return retype(storage_type(type));
    case arrow::Type::STRUCT:
      return arrow::struct_(fields);
    case arrow::Type::LIST:
    case arrow::Type::MAP:
      return arrow::list(fields[0]);
    case arrow::Type::LARGE_LIST:
      return arrow::large_list(fields[0]);
    case arrow::Type::FIXED_SIZE_LIST:
      return arrow::fixed_size_list(fields[0],
                                    static_cast<const arrow::FixedSizeListType&>(*type).list_size());
    case arrow::Type::DICTIONARY: {
      const auto& dictionary = static_cast<const arrow::DictionaryType&>(*type);
      return arrow::dictionary(dictionary.index_type(), retype(dictionary.value_type()));
    }
    default:
      return type;
  }
}

// Equal then means the same bits, for NaN payloads and -0.0 too.
TypePtr floats_as_integers(const TypePtr& type) {
  if (type->id() == arrow::Type::HALF_FLOAT) return arrow::uint16();
  if (type->id() == arrow::Type::FLOAT) return arrow::uint32();
  if (type->id() == arrow::Type::DOUBLE) return arrow::uint64();
  return retyped_within(type, floats_as_integers);
}

TypePtr without_dictionaries(const TypePtr& type) {
  if (type->id() != arrow::Type::DICTIONARY) return retyped_within(type, without_dictionaries);
  return without_dictionaries(static_cast<const arrow::DictionaryType&>(*type).value_type());
}

SchemaPtr bits_schema(const arrow::Schema& schema) {
  return arrow::schema(retyped(schema.fields(), floats_as_integers));
}

BatchPtr import_bits(const Batch& batch) { return import_batch(batch, bits_schema(*import_schema(batch))); }

BatchPtr view_bits(const arrow::RecordBatch& batch) {
  ArrowArray exported;
  check(arrow::ExportRecordBatch(batch, &exported));
  return unwrap(arrow::ImportRecordBatch(&exported, bits_schema(*batch.schema())));
}

bool has_dictionary(const arrow::DataType& type) {
  return type.id() == arrow::Type::DICTIONARY ||
         std::ranges::any_of(type.fields(), [](const auto& field) { return has_dictionary(*field->type()); });
}

// Returns the batch in host memory.
Batch validated_copy(const Batch& batch) {
  Batch copy = batch.to_cpu();
  validate(*import_batch(copy, import_schema(copy)));
  return copy;
}

// Compares `expected` with as many rows of `actual`, from `offset` on.
void compare_bits(const Batch& actual, std::uint64_t offset, const Batch& expected) {
  const BatchPtr ours = import_bits(actual)->Slice(offset, expected.rows());
  const BatchPtr theirs = import_bits(expected);
  if (ours->num_rows() != theirs->num_rows()) fail("the GPU gave fewer rows than the CPU");
  for (int i = 0; i < theirs->num_columns(); ++i) {
    if (!ours->column(i)->Equals(theirs->column(i))) {
      fail("column {}: the GPU's values differ from the CPU's", in_quotes(theirs->column_name(i)));
    }
  }
}

// A column's values as bits, whatever dictionaries they came through.
ArrayPtr plain_bits(ArrayPtr array, const TypePtr& type) {
  if (array->type_id() == arrow::Type::EXTENSION)
    array = static_cast<const arrow::ExtensionArray&>(*array).storage();
  if (!array->type()->Equals(type)) array = unwrap(arrow::compute::Cast(*array, type));
  return view_bits(
             *arrow::RecordBatch::Make(arrow::schema({arrow::field("", type)}), array->length(), {array}))
      ->column(0);
}

// `ours` starts with the rows of `theirs`.
bool starts_with(const ArrayPtr& ours, const arrow::ChunkedArray& theirs) {
  const TypePtr stored = storage_type(ours->type());
  const TypePtr type = has_dictionary(*stored) ? without_dictionaries(stored) : stored;
  std::int64_t first = 0;
  return std::ranges::all_of(theirs.chunks(), [&](const ArrayPtr& chunk) {
    const ArrayPtr own = ours->Slice(std::exchange(first, first + chunk->length()), chunk->length());
    return plain_bits(own, type)->Equals(plain_bits(chunk, type));
  });
}

// The batch has the table's columns of these indices. A partition's column is not in the files.
void compare_with_arrow(const ParquetTable& table, std::span<const std::size_t> row_groups,
                        const Batch& batch, const std::vector<int>& indices) {
  const Batch copy = validated_copy(batch);
  const BatchPtr ours = import_batch(copy, import_schema(copy));
  std::vector<int> stored;
  std::vector<int> places;
  for (int place = 0; place < std::ssize(indices); ++place) {
    if (indices[place] >= table.arrow().columns()) continue;
    stored.push_back(indices[place]);
    places.push_back(place);
  }
  const std::size_t at_once = arrow::GetCpuThreadPoolCapacity();
  std::int64_t rows = 0;
  for (std::size_t first = 0; first < row_groups.size() && !stored.empty(); first += at_once) {
    const auto theirs =
        table.arrow().read(row_groups.subspan(first, std::min(at_once, row_groups.size() - first)), stored);
    for (int i = 0; i < theirs->num_columns(); ++i) {
      if (!starts_with(ours->column(places[i])->Slice(rows), *theirs->column(i)))
        fail("column {}: its values differ from those that Arrow reads",
             in_quotes(ours->column_name(places[i])));
    }
    rows += theirs->num_rows();
  }
  if (!stored.empty() && rows != ours->num_rows())
    fail("{} arrived, and Arrow reads {}", format_count(ours->num_rows(), "row"), rows);
}

}  // namespace

void validate(const arrow::RecordBatch& batch) {
  check(batch.Validate());
  for (int i = 0; i < batch.num_columns(); ++i) {
    at_place("column " + in_quotes(batch.column_name(i)), [&] { check(batch.column(i)->ValidateFull()); });
  }
}

void verify_load(const Table& table, const LoadOptions& options) {
  const bool compare = options.device.kind == Device::Kind::cuda;
  LoadOptions on_cpu = options;
  on_cpu.device = Device::cpu();
  on_cpu.memory_limit = 0;

  if (options.memory_limit == 0) {
    const Batch actual = validated_copy(table.load(options));
    if (compare) compare_bits(actual, 0, table.load(on_cpu));
    return;
  }
  // A limit cuts batches at other rows on another device, but always between row groups.
  BatchReader batches = table.batches(options);
  BatchReader row_groups = table.batches(on_cpu);
  while (const std::optional<Batch> batch = batches.next()) {
    const Batch actual = validated_copy(*batch);
    for (std::uint64_t offset = 0; compare && offset < actual.rows();) {
      const std::optional<Batch> expected = row_groups.next();
      if (!expected) fail("the GPU gave more rows than the CPU");
      compare_bits(actual, offset, *expected);
      offset += expected->rows();
    }
  }
  if (compare && row_groups.next()) fail("the GPU gave fewer rows than the CPU");
}

void verify_load(const UnpackedTable& table, const LoadOptions& options) {
  const Batch actual = validated_copy(table.transfer(options));
  const BatchPtr ours = import_bits(actual);
  std::int64_t rows = 0;
  bool is_all_compared = true;
  for (const BatchPtr& batch : table.batches) {
    const BatchPtr theirs = view_bits(*batch);
    const std::int64_t first = std::exchange(rows, rows + theirs->num_rows());
    for (int i = 0; i < theirs->num_columns() && rows <= ours->num_rows(); ++i) {
      const arrow::Array& expected = *theirs->column(i);
      // Joining batches merges their dictionaries, and may widen their offsets.
      if (has_dictionary(*expected.type()) || !expected.type()->Equals(ours->column(i)->type())) {
        is_all_compared = false;
      } else if (!ours->column(i)->Slice(first, expected.length())->Equals(expected)) {
        fail("column {}: the values that arrived differ from the file's", in_quotes(theirs->column_name(i)));
      }
    }
  }
  if (rows != ours->num_rows())
    fail("{} arrived, and the file has {}", format_count(ours->num_rows(), "row"), rows);
  if (!is_all_compared && options.device.kind == Device::Kind::cuda)
    compare_bits(actual, 0, table.transfer({.device = Device::cpu(), .threads = options.threads}));
}

void verify_load(const ParquetTable& table, const LoadOptions& options) {
  table.load(options, [&](const ParquetBatch& batch) {
    compare_with_arrow(table, batch.row_groups, batch.direct, table.indices(false));
    if (batch.live) compare_with_arrow(table, batch.row_groups, *batch.live, table.indices(true));
  });
}

}  // namespace zipflow::cli
