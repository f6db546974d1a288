// The C functions that scan a table or an array.
#include "api/c/handles.hpp"

using namespace zipflow;
using namespace zipflow::detail::c;

namespace {

KeySet key_set_from(const zipflow_key_set& keys) {
  if (keys.form < ZIPFLOW_KEYS_INT64 || keys.form > ZIPFLOW_KEYS_MASK)
    fail(ErrorCode::invalid_argument, "there is no form of keys {}", keys.form);
  // As the widest form, so that no count of bytes can overflow.
  items_at(static_cast<const std::int64_t*>(keys.data), keys.count, "keys[].data");
  return {static_cast<KeySet::Form>(keys.form), keys.data, keys.count, keys.first};
}

Query query_from(const zipflow_query* given) {
  const zipflow_query query = read_struct(required(given, "query"));
  const auto clause = [](const char* text) { return text != nullptr ? text : ""; };
  Query result{clause(query.select), clause(query.where), clause(query.group_by)};
  for (const zipflow_key_set& keys : items_at(query.keys, query.key_set_count, "keys")) {
    if (!result.keys.emplace(required(keys.name, "keys[].name"), key_set_from(keys)).second)
      fail(ErrorCode::invalid_argument, "there are two sets of keys named {}", detail::in_quotes(keys.name));
  }
  return result;
}

}  // namespace

zipflow_status zipflow_scan(const zipflow_table* table, const zipflow_query* query,
                            const zipflow_load_options* options, zipflow_batch** batch,
                            zipflow_error* error) {
  return produce(batch, "batch", error, [&] {
    return new zipflow_batch{scan(held_by(table, "table"), query_from(query), from_c(options))};
  });
}

zipflow_status zipflow_scan_batches(const zipflow_table* table, const zipflow_query* query,
                                    const zipflow_load_options* options, zipflow_reader** reader,
                                    zipflow_error* error) {
  return produce(reader, "reader", error, [&] {
    return new zipflow_reader{scan_batches(held_by(table, "table"), query_from(query), from_c(options))};
  });
}

zipflow_status zipflow_array_scan(const ArrowSchema* schema, const ArrowDeviceArray* array,
                                  const zipflow_query* query, const zipflow_load_options* options,
                                  zipflow_batch** batch, zipflow_error* error) {
  return produce(batch, "batch", error, [&] {
    return new zipflow_batch{
        scan(*required(schema, "schema"), *required(array, "array"), query_from(query), from_c(options))};
  });
}
