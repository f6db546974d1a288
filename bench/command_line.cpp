#include "command_line.hpp"

#include <unistd.h>

#include <CLI/CLI.hpp>

#include "gpu/codec_cases.hpp"
#include "gpu/live_cases.hpp"
#include "spill/cases.hpp"
#include "suites.hpp"
#include "synthetic.hpp"

namespace zipflow::bench {
namespace {

constexpr unsigned fewest_runs = 5;

constexpr const char* suites_help = R"(Suites:
  load       pinned host memory to decoded columns on the GPU, beside a raw copy and nvCOMP
  decode     each lineitem column, already on the GPU, beside unfused kernels and nvCOMP
  tuning     the tuner's passes from an empty cache, and loads with tuning, fusion or overlap off;
             with the subject exhaustive, each kernel beside its best schedule of all
  codecs     the byte codecs on batches of chunks that are already on the GPU, beside nvCOMP
  encodings  each encoding of numbers, on distributions that suit it
  plugins    the example plug-ins, beside the built-in encodings that do the same
  spill      round trips that free GPU memory, beside a raw spill and nvCOMP
  live       data that was never packed, to the GPU and back, beside a raw and a staged copy
  tpch       all 22 queries from packed tables in host memory, beside a raw copy, nvCOMP and DuckDB
  ingest     Parquet, HDF5 and Zarr files to the GPU, beside pyarrow, h5py or zarr and a copy
  cpu        pack and decode on the CPU, beside pyarrow's Parquet with zstd
  memory     the peak memory of `zipflow pack` at a tenth of the scale and at the whole
  zfzip      the command on a mix of real files, beside pigz, zstd and lz4
  recompile  a program that decodes chunks and calls cudaMemcpy, compiled with the pass and without
  all        every suite, in processes of their own, so that one that fails loses no other

Cases of codecs are CODEC/DIRECTION/DATA[/SHAPE], or a start of that, such as lz4 or zstd/decode:
  CODEC      lz4, snappy, snappy-framed, deflate, gzip, zstd, rans, huffman;
             table-rans/decode is the encoding of tables
  DIRECTION  encode, decode
  DATA       text, source, skewed
  SHAPE      4KiB, 1MiB, ragged; chunks of 64 KiB without it. A case with DATA stands only for itself.

Cases of plugins are scale_offset, xor_previous, run_lengths and varints.

Cases of spill are DATA or DATA/ROUTE:
  DATA       skewed, sorted, low-cardinality, lineitem, bfloat16, random
  ROUTE      compress, compress+spill (to pinned memory), compress+spill/pageable
  and, only if named: stress/over-budget, stress/full-card, or stress for both

Cases of live (the start of a name, such as small, stands for all that go on from it):
  pinned, pageable, random; pinned/ or pageable/ with batches or 2-cores; pinned/busy; random/pageable,
  random/2-cores; alternating/MEMORY, alternating/MEMORY/calls; to-host/MEMORY, to-host/random;
  small/SIZE/MEMORY, where SIZE is 64KiB, 1MiB or 16MiB, and MEMORY is pinned or pageable

Cases of tpch are q1 to q22, and q1/capped and q6/capped under a limit on memory. Its subjects are zipflow,
zipflow-independent, zipflow-default, zipflow-decode, raw, nvcomp and duckdb. It runs in the Python that
ZIPFLOW_PYTHON names, or else that of .venv, or else python3.

Cases of ingest are parquet-snappy, parquet-zstd, either with /duckdb, hdf5, and zarr where that is installed.
Its subjects are zipflow and cpu, and it runs in the same Python.

Cases of zfzip (the start of a name stands for all that go on from it):
  FORMAT/compress, FORMAT/decompress and FORMAT/decompress-stock, where FORMAT is gzip, zlib, zstd or lz4;
  gzip/compress-single-member; scaling/compress/THREADS and scaling/decompress/THREADS

Examples:
  zipflow-bench all --json results.jsonl
  zipflow-bench load,decode --json results.jsonl
  zipflow-bench spill --cases skewed/compress --subjects zipflow,raw)";

void add_options(CLI::App& app, Settings& settings, Names& cases) {
  const Names subjects{"zipflow",
                       "zipflow-call",
                       "zipflow-decode",
                       "zipflow-default",
                       "zipflow-default-pool",
                       "zipflow-direct",
                       "zipflow-file",
                       "zipflow-first",
                       "zipflow-independent",
                       "zipflow-column",
                       "zipflow-row-group",
                       "zipflow-resident",
                       "zipflow-reused",
                       "zipflow-roomy",
                       "zipflow-trimmed",
                       "zipflow-try-free",
                       "unfused",
                       "raw",
                       "link",
                       "nvcomp",
                       "nvcomp-dense",
                       "nvcomp-fastest",
                       "nvcomp-5",
                       "pyarrow",
                       "duckdb",
                       "cpu",
                       "staged",
                       "best",
                       "zipflow-forced",
                       "untuned",
                       "light",
                       "no-overlap",
                       "exhaustive"};
  const auto add_list = [&](const char* name, auto& list, const char* help) {
    return app.add_option(name, list, help)->delimiter(',')->allow_extra_args(false);
  };
  app.footer(suites_help);
  app.add_option("suite", settings.suites, "Suites to run, separated by commas")
      ->required()
      ->delimiter(',')
      ->check(CLI::IsMember({"all", "load", "decode", "tuning", "codecs", "encodings", "plugins", "spill",
                             "live", "tpch", "ingest", "cpu", "memory", "zfzip", "recompile"}));
  app.add_option("--json", settings.json, "Write a JSON object a line to this file");
  app.add_flag("--append", settings.append, "Keep what that file holds");
  app.add_option("--scale", settings.scale,
                 "TPC-H scale factor (default: 1 for cpu, codecs and spill, else 10)")
      ->check(CLI::Range(0.001, 1e5));
  app.add_option("--data", settings.data, "Keeps generated tables, as DIR/sfSCALE/TABLE.parquet")
      ->type_name("DIR")
      ->capture_default_str();
  add_list("--cases", cases,
           "TPC-H tables (default: lineitem), lineitem columns for decode, or cases of the other suites");
  add_list("--subjects", settings.subjects, "Measure only these")->check(CLI::IsMember(subjects));
  app.add_option("--runs", settings.runs,
                 "Timed runs after the warm-up (default: 5 for spill, live or ingest alone, else 7)")
      ->check(CLI::Range(fewest_runs, 10000U));
  app.add_option("--seconds", settings.seconds, "spill: how long each stress test runs")
      ->check(CLI::Range(0.1, 1e6))
      ->capture_default_str();
  app.add_option("--timeout", settings.timeout, "tpch: the seconds after which a case counts as failed")
      ->check(CLI::Range(0.001, 1e6))
      ->capture_default_str();
  add_list("--threads", settings.threads, "cpu, zfzip: thread counts (default: 1, 2, 4... up to the cores)")
      ->check(CLI::Range(1, 1024));
  add_list("--block-threads", settings.block_threads,
           "decode, codecs, encodings, plugins: also try these threads a block")
      ->check(CLI::Range(32, 1024));
  const std::map<std::string, Target> targets{
      {"pcie", Target::pcie}, {"fast-link", Target::fast_link}, {"resident", Target::resident}};
  app.add_option_function<std::string>(
         "--target", [&settings, targets](const std::string& name) { settings.target = targets.at(name); },
         "load, decode: what the table is packed for (default: pcie for load, resident for decode)")
      ->check(CLI::IsMember(targets));
  app.add_flag("--independent", settings.independent, "load, decode: pack with no references");
  app.add_option("--source", settings.source, "codecs: a folder of source code")
      ->type_name("DIR")
      ->capture_default_str();
  app.add_option("--input", settings.input, "zfzip, recompile: compress this file")->check(CLI::ExistingFile);
  app.add_option("--traces", settings.traces, "live: write a Chrome trace of each case into this folder")
      ->type_name("DIR");
  app.add_option("--nvcomp-5", settings.nvcomp_5, "codecs: also measure this libnvcomp.so.5")
      ->check(CLI::ExistingFile);
  app.add_option("--deflate-level", settings.deflate_level,
                 "nvCOMP's highest Deflate and GDeflate level to try; above 2 they are slow to compress")
      ->check(CLI::Range(0, 5))
      ->capture_default_str();
}

bool is_plan_case(const std::string& name) {
  return std::ranges::any_of(distributions(),
                             [&](auto& each) { return each.name == name && !each.plans.empty(); });
}

void sort_cases(const Names& cases, Settings& settings) {
  const Names tables{"customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"};
  for (const std::string& name : cases) {
    if (settings.runs_suite("ingest") && is_ingest_case(name)) {
      settings.files.push_back(name);
      continue;
    }
    if (settings.suites == Names{"ingest"})
      throw UsageError("--cases: " + name + " is not a case of ingest; --help lists them");
    if (settings.runs_suite("zfzip") && is_zfzip_case(name)) settings.commands.push_back(name);
    if (settings.suites == Names{"zfzip"}) {
      if (is_zfzip_case(name)) continue;
      throw UsageError("--cases: " + name + " is not a case of zfzip; --help lists them");
    }
    const Names spills = settings.runs_suite("spill") ? spill_cases_named(name) : Names();
    settings.spills.insert(settings.spills.end(), spills.begin(), spills.end());
    if (settings.suites == Names{"spill"} && spills.empty()) {
      throw UsageError("--cases: " + name + " is not a case of spill; --help lists them");
    }
    const Names transfers = settings.runs_suite("live") ? live_cases_named(name) : Names();
    settings.transfers.insert(settings.transfers.end(), transfers.begin(), transfers.end());
    if (settings.suites == Names{"live"} && transfers.empty()) {
      throw UsageError("--cases: " + name + " is not a case of live; --help lists them");
    }
    if (settings.runs_suite("tpch") && is_tpch_case(name)) {
      settings.queries.push_back(name);
    } else if (settings.suites == Names{"tpch"}) {
      throw UsageError("--cases: " + name + " is not a case of tpch; --help lists them");
    } else if (contains(tables, name)) {
      settings.tables.push_back(name);
    } else if (const Names codecs = codec_cases_named(name); !codecs.empty()) {
      settings.inputs.insert(settings.inputs.end(), codecs.begin(), codecs.end());
    } else if (is_plan_case(name) ||
               contains({"scale_offset", "xor_previous", "run_lengths", "varints"}, name)) {
      settings.inputs.push_back(name);
    } else if (!spills.empty() || !transfers.empty() || contains(settings.commands, name)) {
      continue;
    } else if (settings.runs_suite("decode")) {
      settings.columns.push_back(name);
    } else {
      throw UsageError("--cases: " + name + " is neither a TPC-H table nor a case of these suites");
    }
  }
  if (settings.tables.empty()) settings.tables = {"lineitem"};
  if (settings.spills.empty()) settings.spills = round_trip_cases();
}

Names given_options(const CLI::App& app) {
  Names words;
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_positional()) continue;
    for (const std::string& value : option->results()) words.push_back(option->get_name() + "=" + value);
  }
  return words;
}

}  // namespace

std::optional<Settings> read_command_line(int argc, char** argv) {
  Settings settings;
  settings.data = std::filesystem::temp_directory_path() / ("zipflow-bench-" + std::to_string(getuid()));
  Names cases;
  CLI::App app("Measures ZipFlow beside its peers on TPC-H data, and verifies the outputs.", "zipflow-bench");
  add_options(app, settings, cases);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    app.exit(help);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (settings.runs_suite("all") && (settings.suites.size() > 1 || !cases.empty()))
    throw UsageError("all takes neither other suites nor --cases");
  sort_cases(cases, settings);
  // Their peers are slow.
  const bool is_slow =
      settings.suites.size() == 1 && contains({"spill", "live", "ingest"}, settings.suites[0]);
  if (is_slow && app.count("--runs") == 0) settings.runs = fewest_runs;
  settings.options = given_options(app);
  return settings;
}

}  // namespace zipflow::bench
