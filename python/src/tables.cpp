// Packing, opening and loading tables.
#include "load_request.hpp"
#include "memory.hpp"

namespace zipflow::python {
namespace {

PackOptions make_pack_options(unsigned threads, std::optional<std::uint64_t> row_group_rows,
                              std::map<std::string, std::string> plans, int target, bool measured,
                              bool independent, std::vector<std::vector<std::string>> read_together) {
  PackOptions options{.threads = threads,
                      .plans = std::move(plans),
                      .target = static_cast<Target>(target),
                      .independent = independent,
                      .read_together = std::move(read_together)};
  if (measured) options.speeds = without_gil([] { return measured_speeds(); });
  if (row_group_rows) options.row_group_rows = *row_group_rows;
  return options;
}

PackOptions with_progress(PackOptions options, const Feed& feed, nb::handle progress) {
  options.progress = [&feed, progress](const PackProgress& done) {
    if (feed.stop().stop_requested()) throw Error(ErrorCode::cancelled, "the pack was interrupted");
    // Running Python code also runs the program's signal handlers.
    with_gil([&] { progress(done.rows, done.stored_bytes); });
  };
  return options;
}

nb::tuple pack_file(const Feed& feed, const std::filesystem::path& path, bool overwrite, PackOptions options,
                    nb::handle progress) {
  options = with_progress(std::move(options), feed, progress);
  options.overwrite = overwrite;
  const PackProgress done = feed.consume([&](ArrowArrayStream* input) { return pack(input, path, options); });
  return nb::make_tuple(done.rows, done.stored_bytes);
}

nb::bytes pack_bytes(const Feed& feed, PackOptions options, nb::handle progress) {
  options = with_progress(std::move(options), feed, progress);
  const std::vector<std::byte> packed =
      feed.consume([&](ArrowArrayStream* input) { return pack_to_memory(input, options); });
  return nb::bytes(packed.data(), packed.size());
}

LoadRequest make_load_request(Device device, std::optional<std::vector<std::string>> columns,
                              std::optional<std::vector<std::size_t>> row_groups, bool narrow_decimals,
                              bool views_as_offsets, std::uint64_t memory_limit, unsigned threads,
                              std::uintptr_t stream, bool tune, const SharedTrace* trace) {
  LoadRequest request;
  if (is_gpu(device)) request.lender = std::make_shared<LendingAllocator>(device);
  request.options = {.device = device,
                     .columns = std::move(columns),
                     .row_groups = std::move(row_groups),
                     .narrow_decimals = narrow_decimals,
                     .views_as_offsets = views_as_offsets,
                     .memory_limit = memory_limit,
                     .threads = threads,
                     .stream = as_stream(stream),
                     .allocator = request.lender,
                     .tune = tune,
                     .stop = request.stop.get_token(),
                     .trace = trace_of(trace)};
  return request;
}

ArrowData load_table(const Table& table, const LoadRequest& request) {
  return without_gil([&] { return request.lend(table.load(request.options)); }, request.stop);
}

Feed load_batches(const Table& table, const LoadRequest& request, nb::handle stream_owner) {
  return request.lend(without_gil([&] { return table.batches(request.options); }), stream_owner);
}

nb::tuple tune_tables(const std::vector<Table>& tables, const LoadRequest& request) {
  const TuneReport report = without_gil([&] { return tune(tables, request.options); }, request.stop);
  nb::list settings;
  for (const TunedSetting& each : report.settings) {
    settings.append(nb::make_tuple(each.kind, each.subject, each.before, each.after, each.seconds_before,
                                   each.seconds_after, each.candidates, each.rejected));
  }
  return nb::make_tuple(report.device, settings, report.speeds.link_bytes_per_second,
                        report.speeds.decode_factor, report.folder, report.seconds);
}

nb::tuple describe_chunk(const Table& table, std::size_t column, std::size_t row_group) {
  const ChunkInfo chunk = without_gil([&] { return table.describe(column, row_group); });
  nb::list parts;
  for (const PartInfo& part : chunk.parts)
    parts.append(nb::make_tuple(part.field, part.role, part.plan, part.values, part.stored_bytes));
  nb::list tables;
  for (const SharedTableInfo& shared : chunk.shared_tables)
    tables.append(
        nb::make_tuple(shared.index, shared.column, shared.plan, shared.entries, shared.stored_bytes));
  return nb::make_tuple(chunk.rows, chunk.nulls, chunk.raw_bytes, chunk.stored_bytes, parts,
                        chunk.source_columns, tables);
}

nb::list explain_chunk(const Table& table, std::size_t column, std::size_t row_group) {
  nb::list kernels;
  for (const KernelInfo& kernel : without_gil([&] { return table.explain(column, row_group); }))
    kernels.append(nb::make_tuple(kernel.stages, kernel.source));
  return kernels;
}

}  // namespace

void bind_tables(nb::module_& module) {
  const nb::arg any;
  const auto or_none = nb::arg().none();

  const nb::class_<PackOptions> pack_options(module, "PackOptions");
  module.def("pack_options", make_pack_options, any, or_none, any, any, any, any, any);
  module.def("pack", pack_file);
  module.def("pack_to_bytes", pack_bytes);

  const nb::class_<LoadRequest> load_request(module, "LoadRequest");
  module.def("load_request", make_load_request, any, or_none, or_none, any, any, any, any, any, any, or_none);

  nb::class_<Table>(module, "Table")
      .def_prop_ro("format_version", &Table::format_version)
      .def_prop_ro("rows", &Table::rows)
      .def_prop_ro("row_groups", &Table::row_groups)
      .def_prop_ro("stored_bytes", &Table::stored_bytes)
      .def_prop_ro("schema", [](const Table& self) { return Schema::of(self); })
      .def("pin",
           [](const Table& self, Device device) { return without_gil([&] { return self.pin(device); }); })
      .def("upload",
           [](const Table& self, Device device) { return without_gil([&] { return self.upload(device); }); })
      .def("files", &Table::files)
      .def("obstacle", &Table::obstacle)
      .def("load", load_table)
      .def("batches", load_batches, any, or_none)
      .def("describe", describe_chunk)
      .def("explain", explain_chunk);
  module.def("load_plugin", [](const std::filesystem::path& path) {
    return without_gil([&] { return load_plugin(path); });
  });
  module.def("open_file", [](const std::filesystem::path& path) {
    return without_gil([&] { return Table::open(path); });
  });
  module.def("open_files", [](const std::vector<std::filesystem::path>& paths) {
    return without_gil([&] { return Table::open_files(paths); });
  });
  module.def("tune", tune_tables);
  module.def("open_memory", [](const Memory& memory) {
    return without_gil([&] { return Table::open(memory.bytes(), memory.owner); });
  });
}

}  // namespace zipflow::python
