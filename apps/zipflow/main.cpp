// The `zipflow` command line: its flags, its help and its exit status.
#include <CLI/CLI.hpp>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "commands.hpp"
#include "errors.hpp"
#include "flag_values.hpp"
#include "process.hpp"
#include "text.hpp"
#include "zipflow/error.hpp"
#include "zipflow/plugin.hpp"
#include "zipflow/tune.hpp"

namespace zipflow::cli {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;

// An option that takes one value each time it is given. Whatever `use` throws is bad usage.
CLI::Option* add_value(CLI::App& command, const std::string& flag, const std::string& value_name,
                       const std::string& help, std::function<void(const std::string&)> use) {
  const auto use_each = [flag, use = std::move(use)](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) use(value);
    } catch (const std::runtime_error& error) {
      throw UsageError(fmt::format("{}: {}", flag, error.what()));
    }
    return true;
  };
  return command.add_option(flag, use_each, help)
      ->type_name(value_name)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void add_threads(CLI::App& command, unsigned& threads) {
  add_value(command, "--threads", "N", "Threads to use (default: one for each core)",
            [&](const std::string& text) { threads = parse_count(text, 0, 4096); });
}

void add_columns(CLI::App& command, std::optional<std::vector<std::string>>& columns) {
  add_value(command, "--columns", "a,b", "Only these columns, in this order", [&](const std::string& text) {
    if (!columns) columns.emplace();
    for (std::string& name : split_list(text)) columns->push_back(std::move(name));
  });
}

void add_device(CLI::App& command, Device& device) {
  add_value(command, "--device", "DEVICE", "auto, cpu or cuda:N (default: auto, a GPU if there is one)",
            [&](const std::string& text) { device = Device::parse(text); });
}

CLI::Option* add_path(CLI::App& command, const std::string& flag, const std::string& help,
                      std::optional<std::string>& path) {
  return add_value(command, flag, "OUT", help, [&](const std::string& text) {
    if (text.empty()) refuse_value(text, "the name of a file");
    path = text;
  });
}

// A plug-in that does not load is a failed operation, and not bad usage.
void add_plugin(CLI::App& command) {
  const auto load_each = [](const CLI::results_t& paths) {
    for (const std::string& path : paths) load_plugin(path);
    return true;
  };
  command.add_option("--plugin", load_each, "Load an encoding that zipflow-cc made; may be repeated")
      ->type_name("FILE")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

constexpr const char* csv_group = "CSV options, for what cannot be detected";
constexpr const char* packed_group = "Options for a .zf table or Parquet";

void add_csv_options(CLI::App& command, csv::Options& options, const std::string& group = csv_group) {
  add_value(command, "--delimiter", "CHAR", "Between fields: one character, or 'tab'",
            [&](const std::string& text) {
              const std::string delimiter = text == "tab" || text == "\\t" ? "\t" : text;
              if (delimiter.size() != 1 || delimiter.find_first_of("\"\r\n") == 0)
                refuse_value(text, "one character or 'tab'");
              options.delimiter = delimiter[0];
            })
      ->group(group);
  add_value(command, "--decimal-mark", "CHAR", "'.' or ','", [&](const std::string& text) {
    if (text != "." && text != ",") refuse_value(text, "'.' or ','");
    options.decimal_mark = text[0];
  })->group(group);
  add_value(command, "--encoding", "NAME", "As `iconv -l` names it, such as windows-1251",
            [&](const std::string& text) { options.encoding = text; })
      ->group(group);
  add_value(command, "--header-line", "N", "The line that has the column names; 0 if none has",
            [&](const std::string& text) { options.header_line = parse_count(text, 0, unlimited); })
      ->group(group);
  add_value(command, "--text", "a,b", "Keep these columns as text", [&](const std::string& text) {
    for (std::string& name : split_list(text)) options.text_columns.push_back(std::move(name));
  })->group(group);
  command.add_flag("--keep-blank-rows", options.keep_blank_rows, "Read a row of empty fields as nulls")
      ->group(group);
}

void add_pack(CLI::App& app, PackArguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("pack", "Pack Parquet, Arrow IPC, ORC or CSV files into one .zf table");
  PackOptions& options = arguments.options;
  command.add_option("INPUT", arguments.inputs, "Files with the same columns")->type_name("")->required();
  command.add_option("-o,--output", arguments.output, "The file to write")->type_name("T.zf")->required();
  command.add_flag("--force", options.overwrite, "Replace the output if it exists");
  add_threads(command, options.threads);
  add_value(command, "--plan", "COLUMN=PLAN", "Force a column's encoding; may be repeated",
            [&](const std::string& text) {
              const auto [column, plan] = parse_plan(text);
              options.plans[column] = plan;
            });
  add_value(command, "--target", "NAME",
            "Where loads come from: pcie (default), fast-link, resident, or measured on this machine",
            [&](const std::string& text) {
              arguments.measures_speeds = text == "measured";
              options.target = arguments.measures_speeds ? Target::pcie : parse_target(text);
            });
  command.add_flag("--independent", options.independent, "Store no column in terms of another");
  add_value(command, "--read-together", "a,b",
            "Columns that will be read together; repeat it for each such set",
            [&](const std::string& text) { options.read_together.push_back(split_list(text)); });
  add_value(command, "--row-group-rows", "N",
            fmt::format("The most rows in a row group (default: {})", options.row_group_rows),
            [&](const std::string& text) { options.row_group_rows = parse_count(text, 1, unlimited); });
  add_csv_options(command, arguments.csv);
  command.footer(R"(Examples:
  zipflow pack lineitem.parquet -o lineitem.zf
  zipflow pack 2023.csv.gz 2024.csv.gz -o sales.zf --text postcode
  zipflow pack events.arrow -o events.zf --plan 'id=rle(delta, bitpack)')");
  command.callback([&] {
    if (arguments.measures_speeds) options.speeds = measured_speeds();
    run_pack(arguments);
  });
}

void add_unpack(CLI::App& app, UnpackArguments& arguments) {
  CLI::App& command = *app.add_subcommand("unpack", "Write a .zf table as Parquet, Arrow IPC or CSV");
  command.add_option("FILE", arguments.input, "A .zf table, or Parquet")->type_name("")->required();
  command.add_option("-o,--output", arguments.output, "The file to write: .parquet, .arrow or .csv")
      ->type_name("OUT")
      ->required();
  command.add_flag("--force", arguments.overwrite, "Replace the output if it exists");
  add_columns(command, arguments.options.columns);
  add_threads(command, arguments.options.threads);
  command.footer(R"(Examples:
  zipflow unpack lineitem.zf -o lineitem.parquet
  zipflow unpack sales.zf -o prices.csv --columns day,price)");
  command.callback([&] { run_unpack(arguments); });
}

void add_inspect(CLI::App& app, InspectArguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("inspect", "Show a table's columns, plans and sizes, or its kernels");
  command.add_option("FILE", arguments.input, "A .zf table, or Parquet")->type_name("")->required();
  add_columns(command, arguments.columns);
  command.add_flag("--stages", arguments.stages, "Show the stages that each kernel fuses");
  command.add_flag("--source", arguments.source, "Show each kernel's CUDA source");
  const CLI::Option* row_group =
      add_value(command, "--row-group", "N", "The row group for --stages and --source (default: 0)",
                [&](const std::string& text) { arguments.row_group = parse_count(text, 0, unlimited); });
  command.add_flag("--json", arguments.json, "Print JSON");
  command.footer(R"(Examples:
  zipflow inspect sales.zf
  zipflow inspect sales.zf --stages --columns price --row-group 3)");
  command.callback([&arguments, row_group] {
    if (!row_group->empty() && !arguments.stages && !arguments.source) {
      throw UsageError("--row-group needs --stages or --source");
    }
    run_inspect(arguments);
  });
}

constexpr const char* any_table =
    "A .zf table, a Parquet file or a folder of them, or an Arrow IPC, ORC or CSV file";
constexpr const char* more_tables = "More Parquet files or folders, with the same columns";

void add_packed_options(CLI::App& command, LoadOptions& options, bool& pin, const std::string& group) {
  const std::array added{
      add_value(command, "--row-groups", "0,1", "Only these row groups, in this order",
                [&](const std::string& text) {
                  if (!options.row_groups) options.row_groups.emplace();
                  for (const std::string& item : split_list(text))
                    options.row_groups->push_back(parse_count(item, 0, unlimited));
                }),
      add_value(command, "--memory-limit", "SIZE", "Load in batches that each fit, such as 500MB or 2GiB",
                [&](const std::string& text) { options.memory_limit = parse_size(text); }),
      command.add_flag("--narrow-decimals", options.narrow_decimals,
                       "Load decimals as 8 bytes where they fit"),
      command.add_flag("--views-as-offsets", options.views_as_offsets,
                       "Load string views as offsets and bytes"),
      command.add_flag("--pin", pin, "Read the file into (pinned) memory first, and load from there"),
      command.add_flag_callback(
          "--no-tune", [&] { options.tune = false; }, "Time no schedules, however large the load")};
  for (CLI::Option* option : added) option->group(group);
}

void refuse_flags_for_other_files(const CLI::App& command, const LoadArguments& arguments) {
  for (const CLI::Option* option : command.get_options()) {
    const bool is_live = arguments.path == Path::live;
    if (option->empty() || option->get_group() != (is_live ? packed_group : csv_group)) continue;
    throw UsageError(fmt::format(
        fmt::runtime(is_live ? "{} is for a .zf table or Parquet, and {} is neither; pack it first"
                             : "{} is for CSV, and {} is not"),
        option->get_name(), arguments.input));
  }
}

void add_load(CLI::App& app, LoadArguments& arguments) {
  CLI::App& command = *app.add_subcommand("load", "Load a table onto a GPU or the CPU, and time it");
  LoadOptions& options = arguments.options;
  command.add_option("FILE", arguments.input, any_table)->type_name("")->required();
  command.add_option("MORE", arguments.more_inputs, more_tables)->type_name("");
  add_device(command, options.device);
  add_columns(command, options.columns);
  add_value(command, "--repeat", "N", "Load N more times and report their median",
            [&](const std::string& text) { arguments.repeat = parse_count(text, 0, 1000000); });
  add_threads(command, options.threads);
  command.add_flag("--verify", arguments.verify,
                   "Validate the arrays, and compare them with the CPU's or with Arrow's reading");
  CLI::Option* trace = add_path(command, "--trace", "Write a timeline of the last load, which Perfetto opens",
                                arguments.trace);
  command.add_flag("--force", arguments.overwrite, "Replace the timeline if it exists")->needs(trace);
  command.add_flag("--json", arguments.json, "Print JSON");
  add_packed_options(command, options, arguments.pin, packed_group);
  add_csv_options(command, arguments.csv);
  command.footer(R"(Examples:
  zipflow load sales.zf --verify
  zipflow load sales.zf --device cuda:0 --columns day,price --pin --repeat 5
  zipflow load huge.zf --memory-limit 2GiB
  zipflow load sales.parquet --repeat 1 --trace timeline.json)");
  command.callback([&] {
    arguments.path = path_for(arguments.input, arguments.more_inputs);
    refuse_flags_for_other_files(command, arguments);
    run_load(arguments);
  });
}

void add_clause(CLI::App& command, const std::string& flag, const std::string& value_name,
                const std::string& help, std::string& clause) {
  add_value(command, flag, value_name, help, [&](const std::string& text) {
    if (!clause.empty()) throw UsageError("it is given twice; join the two in one");
    clause = text;
  });
}

void add_scan(CLI::App& app, ScanArguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("scan", "Filter, compute and aggregate a table while it is decoded");
  Query& query = arguments.query;
  command.add_option("FILE", arguments.input, any_table)->type_name("")->required();
  command.add_option("MORE", arguments.more_inputs, more_tables)->type_name("");
  add_clause(command, "--select", "EXPRS", "SQL's expressions between commas (default: every column)",
             query.select);
  add_clause(command, "--where", "EXPR", "Keep the rows for which this is true", query.where);
  add_clause(command, "--group-by", "a,b", "Aggregate for each value of these", query.group_by);
  add_value(command, "--keys", "NAME=FILE", "The file's first column, for `x IN $NAME`; may be repeated",
            [&](const std::string& text) {
              const std::size_t equals = text.find('=');
              if (equals == 0 || equals >= text.size() - 1) refuse_value(text, "NAME=FILE");
              if (!arguments.key_files.emplace(text.substr(0, equals), text.substr(equals + 1)).second)
                refuse_value(text, "a name that no other keys have");
            });
  add_path(command, "-o,--output", "Write .parquet, .arrow, .csv or .zf (default: CSV to standard output)",
           arguments.output);
  command.add_flag("--force", arguments.overwrite, "Replace the output and the timeline if they exist");
  add_device(command, arguments.options.device);
  add_threads(command, arguments.options.threads);
  add_path(command, "--trace", "Write a timeline, which Perfetto opens", arguments.trace);
  add_packed_options(command, arguments.options, arguments.pin, "Options as for load");
  add_csv_options(command, arguments.csv, "CSV options, also for the files of --keys");
  command.footer(R"footer(Examples:
  zipflow scan sales.zf --select 'day, price * 2 AS twice' --where "city LIKE 'O%'"
  zipflow scan sales.zf --select 'city, sum(price), count(*)' --group-by city -o totals.parquet
  zipflow scan sales.zf --where 'id IN $wanted' --keys wanted=ids.csv)footer");
  command.callback([&] { run_scan(arguments); });
}

void add_tune(CLI::App& app, TuneArguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("tune", "Fit kernels and pipelines to a GPU, and fill the kernel cache");
  LoadOptions& options = arguments.options;
  command
      .add_option("FILE", arguments.inputs,
                  ".zf tables whose kernels to tune (default: those of common plans)")
      ->type_name("");
  add_value(command, "--device", "DEVICE", "cuda:N (default: the first GPU)", [&](const std::string& text) {
    options.device = Device::parse(text);
    if (options.device == Device::cpu()) refuse_value(text, "a GPU");
  });
  add_value(command, "--memory-limit", "SIZE", "Take at most this much of the GPU's memory, such as 2GiB",
            [&](const std::string& text) { options.memory_limit = parse_size(text); });
  command.add_flag("--narrow-decimals", options.narrow_decimals, "Tune for loads that have this flag");
  command.add_flag("--views-as-offsets", options.views_as_offsets, "Tune for loads that have this flag");
  add_threads(command, options.threads);
  command.add_flag("--json", arguments.json, "Print JSON");
  command.footer(R"(Examples:
  zipflow tune
  zipflow tune sales.zf --device cuda:1 --narrow-decimals)");
  command.callback([&] { run_tune(arguments); });
}

void add_doctor(CLI::App& app, bool& json) {
  CLI::App& command =
      *app.add_subcommand("doctor", "Show the driver, NVRTC, GPUs and link speed that were found");
  command.add_flag("--json", json, "Print JSON");
  command.footer("Examples:\n  zipflow doctor");
  command.callback([&] { run_doctor(json); });
}

void run(int argc, char** argv) {
  CLI::App app("Packs tables so that they reach a GPU faster than a raw copy.", "zipflow");
  app.set_version_flag("--version", fmt::format("zipflow {}", version()), "Print the version and exit");
  app.require_subcommand(0, 1);
  PackArguments pack;
  UnpackArguments unpack;
  InspectArguments inspect;
  LoadArguments load;
  ScanArguments scanning;
  TuneArguments tuning;
  bool doctor_json = false;
  add_pack(app, pack);
  add_unpack(app, unpack);
  add_inspect(app, inspect);
  add_load(app, load);
  add_scan(app, scanning);
  add_tune(app, tuning);
  for (CLI::App* command : app.get_subcommands({})) add_plugin(*command);
  add_doctor(app, doctor_json);
  app.footer(R"(Examples:
  zipflow pack sales.parquet -o sales.zf
  zipflow load sales.zf --verify
  zipflow pack --help

Exit status: 0 on success, 1 on bad data or a failed operation, 2 on bad usage.)");
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A subcommand");
  } catch (const CLI::Success& request) {
    app.exit(request);  // prints the help or the version
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    throw UsageError(fmt::format("{}; see zipflow {}--help", error.what(),
                                 chosen.empty() ? "" : chosen[0]->get_name() + " "));
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail("standard output: {}", std::strerror(errno));
}

int report(const char* message, int status) {
  std::fprintf(stderr, "zipflow: %s\n", printable(message).c_str());
  return status;
}

}  // namespace
}  // namespace zipflow::cli

int main(int argc, char** argv) {
  using namespace zipflow::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // a file size limit is then an error like a full disk
  try {
    run(argc, argv);
    return 0;
  } catch (const Interrupted& interrupt) {
    std::raise(interrupt.signal);  // so that the shell sees why we ended
    return exit_failure;
  } catch (const UsageError& error) {
    return report(error.what(), exit_usage);
  } catch (const std::bad_alloc&) {
    return report("out of memory", exit_failure);
  } catch (const std::exception& error) {
    return report(error.what(), exit_failure);
  }
}
