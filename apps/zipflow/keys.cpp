#include "keys.hpp"

#include <arrow/array/array_primitive.h>
#include <arrow/compute/cast.h>

#include "input.hpp"
#include "text.hpp"

namespace zipflow::cli {
namespace {

BatchSource first_packed_column(const std::string& path, unsigned threads) {
  const Table table = Table::open(path);
  std::vector<std::string> names = table.column_names();
  names.resize(std::min<std::size_t>(names.size(), 1));
  BatchReader reader = table.batches({.device = Device::cpu(), .columns = names, .threads = threads});
  const SchemaPtr schema = import_schema(reader);
  return {schema, [reader, schema]() mutable {
            const std::optional<Batch> batch = reader.next();
            return batch ? import_batch(*batch, schema) : nullptr;
          }};
}

// A scan's sums are such decimals.
bool holds_integers(const arrow::DataType& type) {
  if (type.id() == arrow::Type::DICTIONARY)
    return holds_integers(*static_cast<const arrow::DictionaryType&>(type).value_type());
  return arrow::is_integer(type.id()) ||
         (arrow::is_decimal(type.id()) && static_cast<const arrow::DecimalType&>(type).scale() == 0);
}

void append_keys(const arrow::Array& column, std::vector<std::int64_t>& keys) {
  if (column.length() == 0) return;
  if (column.type_id() != arrow::Type::NA && !holds_integers(*column.type()))
    fail("keys must be integers, not {}", column.type()->ToString());
  const auto values =
      std::static_pointer_cast<arrow::Int64Array>(unwrap(arrow::compute::Cast(column, arrow::int64())));
  for (const std::optional<std::int64_t> key : *values) {
    if (!key) fail("key {} is null", format_count(keys.size() + 1));
    keys.push_back(*key);
  }
}

}  // namespace

std::vector<std::int64_t> read_keys(const std::string& path, const csv::Options& csv_options,
                                    unsigned threads, std::vector<std::string>& notes) {
  return at_place(path, [&] {
    Progress progress;
    const BatchSource source = is_packed(path) ? first_packed_column(path, threads)
                                               : open_inputs({path}, csv_options, threads, progress, notes);
    if (source.schema->num_fields() == 0) fail("it has no column of keys");
    std::vector<std::int64_t> keys;
    while (const BatchPtr batch = source.next())
      at_place("column " + in_quotes(batch->column_name(0)), [&] { append_keys(*batch->column(0), keys); });
    return keys;
  });
}

}  // namespace zipflow::cli
