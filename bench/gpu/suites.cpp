// Runs `load`, `decode` and `tuning` table by table.
#include "suites.hpp"

#include "gpu/workload.hpp"
#include "peer/peer.hpp"

namespace zipflow::bench {
namespace {

const std::string decode_table = "lineitem";

std::vector<std::size_t> chosen_columns(const Settings& settings, const Dataset& data) {
  for (const std::string& name : settings.columns) {
    if (name != "ceiling" && !contains(data.columns, name)) {
      throw UsageError("--cases: " + name + " is neither a TPC-H table nor a column of " + data.name);
    }
  }
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < data.columns.size(); ++column) {
    if (settings.columns.empty() || contains(settings.columns, data.columns[column]))
      columns.push_back(column);
  }
  return columns;
}

void run_table(const Settings& settings, const Gpu& gpu, const std::string& table, Report& report) {
  const bool load = settings.runs_suite("load") && contains(settings.tables, table);
  const bool decode = settings.runs_suite("decode") && table == decode_table;
  const double scale = settings.scale.value_or(10);
  const Dataset data(tpch_file(settings.data, scale, table));
  const auto columns = decode ? chosen_columns(settings, data) : std::vector<std::size_t>();
  report.set_context({gpu.name(), scale, data.rows});

  Workload work(settings, gpu, data);
  if (load) measure_load(work, report);
  if (decode) measure_decode(work, columns, report);
  if (settings.runs_suite("tuning") && table == decode_table) measure_tuning(work, report);
  if (!load && !decode) return;

  // Last, because a fault in any one of its many configurations would end the CUDA context.
  const Phase phase("nvCOMP in all");
  NvcompPeer peer(settings, gpu, data.buffers);
  if (load && settings.wants("nvcomp"))
    report.add({"load", table, "nvcomp"}, [&] { return peer.measure_load(); });
  for (const std::size_t column : columns) {
    const std::string& name = data.columns[column];
    if (settings.wants("nvcomp")) {
      report.add({"decode", name, "nvcomp"}, [&] { return peer.measure_decode(data.buffers_of(column)); });
    }
    if (settings.wants("nvcomp-fastest")) {
      report.add({"decode", name, "nvcomp-fastest"},
                 [&] { return peer.measure_fastest_decode(data.buffers_of(column)); });
    }
  }
}

}  // namespace

void run_gpu_suites(const Settings& settings, Report& report) {
  const Gpu gpu;
  log(gpu.name());
  Names tables = settings.runs_suite("load") ? settings.tables : Names();
  if ((settings.runs_suite("decode") || settings.runs_suite("tuning")) && !contains(tables, decode_table))
    tables.push_back(decode_table);
  for (const std::string& table : tables) run_table(settings, gpu, table, report);
}

}  // namespace zipflow::bench
