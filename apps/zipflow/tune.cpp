// `zipflow tune`: the full pass, with each kernel's and pipeline's time before and after.
#include "zipflow/tune.hpp"

#include "commands.hpp"
#include "json.hpp"
#include "text.hpp"

namespace zipflow::cli {
namespace {

void print_tuning_json(const TuneReport& report) {
  Json settings = Json::array();
  for (const TunedSetting& setting : report.settings) {
    settings.push_back({{"kind", setting.kind},
                        {"subject", setting.subject},
                        {"before", setting.before},
                        {"after", setting.after},
                        {"before_ms", setting.seconds_before * 1e3},
                        {"after_ms", setting.seconds_after * 1e3},
                        {"candidates", setting.candidates},
                        {"rejected", setting.rejected}});
  }
  print_json({{"device", report.device.name()},
              {"seconds", report.seconds},
              {"link_gb_per_s", report.speeds.link_bytes_per_second / 1e9},
              {"decode_factor", report.speeds.decode_factor},
              {"folder", text_or_null(report.folder)},
              {"settings", settings}});
}

std::vector<std::string> row_of(const TunedSetting& setting) {
  return {fmt::format("{:.3f} ms", setting.seconds_before * 1e3),
          fmt::format("{:.3f} ms", setting.seconds_after * 1e3),
          fmt::format("{:.2f}x", ratio(setting.seconds_before, setting.seconds_after)), setting.kind,
          setting.subject + (setting.after == setting.before ? "" : " -> " + setting.after)};
}

void print_tuning(const TuneReport& report) {
  std::vector<std::vector<std::string>> rows{{"before", "after", "gain", "kind", "subject"}};
  TunedSetting kernels{.subject = "all kernels"};
  std::size_t candidates = 0;
  std::size_t rejected = 0;
  for (const TunedSetting& setting : report.settings) {
    rows.push_back(row_of(setting));
    candidates += setting.candidates;
    rejected += setting.rejected;
    if (setting.kind == "pipeline") continue;
    kernels.seconds_before += setting.seconds_before;
    kernels.seconds_after += setting.seconds_after;
  }
  if (kernels.seconds_before > 0) rows.push_back(row_of(kernels));
  fmt::print("{}\n", format_table(rows, ">>><<"));
  if (kernels.seconds_before == 0)
    fmt::print("No kernel has enough work to fill the card, so they keep their defaults.\n");
  fmt::print("{}: tried {} in {:.1f} s, and rejected {}. Link {:.1f} GB/s, decode factor {:.2f}.\n",
             report.device.name(), format_count(candidates, "candidate"), report.seconds, rejected,
             report.speeds.link_bytes_per_second / 1e9, report.speeds.decode_factor);
  fmt::print("{}\n", report.folder.empty()
                         ? "Nothing is kept: the cache is off, or its folder cannot be used."
                         : "Kept in " + printable(report.folder));
}

}  // namespace

void run_tune(const TuneArguments& arguments) {
  std::vector<Table> tables;
  tables.reserve(arguments.inputs.size());
  for (const std::string& input : arguments.inputs) tables.push_back(Table::open(input));
  const TuneReport report = tune(tables, arguments.options);
  arguments.json ? print_tuning_json(report) : print_tuning(report);
}

}  // namespace zipflow::cli
