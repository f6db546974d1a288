// The `memory` suite: packing streams if its peak memory hardly grows with ten times the rows.
#include <fmt/core.h>

#include "dataset.hpp"
#include "suites.hpp"
#include "zipflow/table.hpp"

namespace zipflow::bench {
namespace {

Result measure_pack(const std::filesystem::path& input, std::uint64_t rows) {
  const ScratchFolder scratch(input.parent_path());
  const auto output = scratch.path() / "table.zf";
  const Stopwatch watch;
  const std::uint64_t peak =
      run_program({this_program().replace_filename("zipflow"), "pack", input, "-o", output});
  const double time = watch.ms();
  const Table table = Table::open(output);
  return {.timing = Timing::of({time}),
          .stored_bytes = table.stored_bytes(),
          .verified = table.rows() == rows,
          .fields = {{"peak_bytes", peak}, {"checked", "the footer and the row count"}}};
}

}  // namespace

void run_memory_suite(const Settings& settings, Report& report) {
  if (!settings.wants("zipflow")) return;
  const double full_scale = settings.scale.value_or(10);
  for (const std::string& table : settings.tables) {
    double earlier_peak = 0;
    for (const double scale : {full_scale / 10, full_scale}) {
      const auto input = tpch_file(settings.data, scale, table);
      const std::uint64_t rows = parquet_rows(input);
      report.set_context({.scale = scale, .rows = rows});
      report.add({"memory", fmt::format("{}/sf{:g}", table, scale), "zipflow"}, [&] {
        Result result = measure_pack(input, rows);
        const double peak = std::get<std::uint64_t>(result.fields.at("peak_bytes"));
        if (earlier_peak > 0) result.fields["growth"] = peak / earlier_peak;
        earlier_peak = peak;
        return result;
      });
    }
  }
}

}  // namespace zipflow::bench
