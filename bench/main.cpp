// zipflow-bench: runs the suites that the command line names.
#include <fmt/format.h>

#include <cstdio>

#include "command_line.hpp"
#include "host.hpp"
#include "suites.hpp"

namespace zipflow::bench {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;

// A kernel that faults ends its process's context, and a plug-in changes what the planner picks.
void run_each_suite(const Settings& settings) {
  Names failed;
  for (const std::string suites : {"load,decode", "tuning", "codecs,encodings", "plugins", "spill", "live",
                                   "tpch", "ingest", "recompile", "cpu,memory", "zfzip"}) {
    Names command{this_program(), suites};
    command.insert(command.end(), settings.options.begin(), settings.options.end());
    command.push_back("--append");
    // The driver's own cache would hide what `tuning` spends on compiling.
    const Names variables = suites == "tuning" ? Names{"CUDA_CACHE_DISABLE=1"} : Names();
    const Phase phase(suites);
    try {
      // It starts processes of its own, and on its own would refuse the subjects of other suites.
      if (suites == "tpch")
        run_tpch_suite(settings);
      else
        run_program(command, variables);
    } catch (const std::runtime_error&) {
      failed.push_back(suites);
    }
  }
  if (!failed.empty()) throw std::runtime_error(fmt::format("failed: {}", fmt::join(failed, ",")));
}

void run(const Settings& settings) {
  Report report(settings.json, settings.append);
  if (settings.runs_suite("all")) return run_each_suite(settings);
  if (settings.runs_suite("memory")) run_memory_suite(settings, report);
  if (settings.runs_suite("cpu")) run_cpu_suite(settings, report);
  if (settings.runs_suite("load") || settings.runs_suite("decode") || settings.runs_suite("tuning"))
    run_gpu_suites(settings, report);
  if (settings.runs_suite("codecs") || settings.runs_suite("encodings") || settings.runs_suite("plugins"))
    run_plan_suites(settings, report);
  if (settings.runs_suite("spill")) run_spill_suite(settings, report);
  if (settings.runs_suite("live")) run_live_suite(settings, report);
  print_summary(report.records());
  if (settings.runs_suite("tpch")) run_tpch_suite(settings);
  if (settings.runs_suite("ingest")) run_ingest_suite(settings);
  if (settings.runs_suite("zfzip")) run_zfzip_suite(settings);
  if (settings.runs_suite("recompile")) run_recompile_suite(settings);
  if (report.failures() > 0)
    throw std::runtime_error(std::to_string(report.failures()) + " measurements failed");
}

int complain(const std::exception& error, int status) {
  std::fflush(stdout);
  std::fprintf(stderr, "zipflow-bench: %s\n", error.what());
  return status;
}

}  // namespace
}  // namespace zipflow::bench

int main(int argc, char** argv) {
  using namespace zipflow::bench;
  try {
    if (argc == 3 && argv[1] == first_load_flag) {
      run_first_load(argv[2]);
    } else if (const std::optional<Settings> settings = read_command_line(argc, argv)) {
      run(*settings);
    }
    return 0;
  } catch (const UsageError& error) {
    return complain(error, exit_usage);
  } catch (const std::exception& error) {
    return complain(error, exit_failure);
  }
}
