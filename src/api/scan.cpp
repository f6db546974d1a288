#include "zipflow/scan.hpp"

#include "api/arguments.hpp"
#include "api/state.hpp"
#include "scan/scanner.hpp"
#include "writer/arrow_input.hpp"

namespace zipflow {

using namespace detail;

namespace {

std::optional<LoadOptions> as_load(const Source& source, const Query& query, const LoadOptions& options) {
  if (options.columns) return std::nullopt;
  return in_table(source, [&] { return scans::as_load(query, source.footer().schema, options); });
}

// Pinned and managed memory suit either device.
Device device_for(const ArrowDeviceArray& array, std::optional<Device> gpu, Device asked) {
  const bool is_shared = gpu && array.device_type != ARROW_DEVICE_CUDA;
  const Device home =
      array.device_type == ARROW_DEVICE_CUDA_HOST ? Device::cpu() : gpu.value_or(Device::cpu());
  if (asked.kind == Device::Kind::automatic) return home;
  if (asked != home && !is_shared) {
    fail(ErrorCode::invalid_argument, "the array lies on {}, and cannot be scanned on {}; transfer it first",
         home.name(), asked.name());
  }
  return asked;
}

}  // namespace

Batch scan(const Table& table, const Query& query, const LoadOptions& options) {
  const std::shared_ptr<const Source>& source = table_source(table);
  if (const std::optional<LoadOptions> load = as_load(*source, query, options)) return table.load(*load);
  return in_table(*source, [&] {
    return make_batch(scans::Scanner({source, options}, query, options).all());
  });
}

BatchReader scan_batches(const Table& table, const Query& query, const LoadOptions& options) {
  const std::shared_ptr<const Source>& source = table_source(table);
  if (const std::optional<LoadOptions> load = as_load(*source, query, options)) return table.batches(*load);
  const auto scanner = in_table(*source, [&] {
    return std::make_shared<scans::Scanner>(scans::ScanInput(source, options), query, options);
  });
  return make_reader({scanner->schema(), scanner->device(),
                      [source, scanner] { return in_table(*source, [&] { return scanner->next(); }); }});
}

Batch scan(const ArrowSchema& schema, const ArrowDeviceArray& array, const Query& query,
           const LoadOptions& options) {
  return at_place([] { return "scan"; },
                  [&] {
                    if (options.row_groups) fail(ErrorCode::invalid_argument, "an array has no row groups");
                    LoadOptions own = options;
                    own.device = device_for(array, await_array(schema, array), options.device);
                    Field table = import_schema(schema);
                    array.device_type == ARROW_DEVICE_CPU ? check_batch(table, array.array)
                                                          : check_tree(table, array.array);
                    require_valid(array.device_type == ARROW_DEVICE_CPU ||
                                      !ArrayReader(table, array.array).may_have_nulls(),
                                  "a record batch cannot have null rows");
                    return make_batch(scans::Scanner({std::move(table), array.array}, query, own).all());
                  });
}

}  // namespace zipflow
