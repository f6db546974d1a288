// Starts the `tpch` suite, which is the Python package in tpch/.
#include <fmt/format.h>

#include <cstdio>

#include "host.hpp"
#include "suites.hpp"

namespace zipflow::bench {
namespace {

constexpr int tpch_queries = 22;

}  // namespace

std::string python_path() {
  const std::string build = this_program().parent_path().parent_path();
  const std::string rest = environment_variable("PYTHONPATH");
  return fmt::format("PYTHONPATH={0}/bench:{0}/python{1}{2}", build, rest.empty() ? "" : ":", rest);
}

std::filesystem::path find_python(const std::string& suite) {
  const std::string path = environment_variable("PATH");
  const std::string named = environment_variable("ZIPFLOW_PYTHON");
  if (!named.empty()) return find_program(named, path).value_or(named);
  if (auto python = find_program("python3", ZIPFLOW_VENV_BIN ":" + path)) return *python;
  throw std::runtime_error(suite + " needs python3 on PATH, or another Python in ZIPFLOW_PYTHON");
}

bool is_tpch_case(const std::string& name) {
  for (int query = 1; query <= tpch_queries; ++query) {
    if (name == fmt::format("q{}", query)) return true;
  }
  return name == "q1/capped" || name == "q6/capped";
}

void run_tpch_suite(const Settings& settings) {
  const Names subjects{"zipflow", "zipflow-independent", "zipflow-default", "zipflow-decode", "raw", "duckdb",
                       "nvcomp"};
  Names chosen;
  for (const std::string& subject : settings.subjects) {
    if (contains(subjects, subject)) {
      chosen.push_back(subject);
    } else if (settings.suites == Names{"tpch"}) {
      throw UsageError("--subjects: " + subject + " is not a subject of tpch; --help lists them");
    }
  }
  if (chosen.empty() && !settings.subjects.empty()) return;

  const auto folder = this_program().parent_path().parent_path() / "bench";
  if (!exists(folder / "tpch" / "__main__.py"))
    throw std::runtime_error("tpch needs the folder bench/tpch of the sources as " +
                             (folder / "tpch").string());
  std::fflush(stdout);
  run_program({find_python("tpch"), "-m", "tpch", "--data=" + settings.data.string(),
               "--json=" + settings.json.string(), fmt::format("--scale={}", settings.scale.value_or(10)),
               fmt::format("--cases={}", fmt::join(settings.queries, ",")),
               fmt::format("--subjects={}", fmt::join(chosen, ",")), fmt::format("--runs={}", settings.runs),
               fmt::format("--timeout={}", settings.timeout),
               fmt::format("--deflate-level={}", settings.deflate_level),
               "--nvcomp=" + (folder / "libzipflow-bench-nvcomp.so").string()},
              {python_path()});
}

}  // namespace zipflow::bench
