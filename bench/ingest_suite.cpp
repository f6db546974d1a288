// Starts the `ingest` suite, which is ingest.py.
#include <fmt/format.h>

#include <cstdio>

#include "host.hpp"
#include "suites.hpp"

namespace zipflow::bench {

bool is_ingest_case(const std::string& name) {
  return contains(
      {"parquet-snappy", "parquet-zstd", "parquet-snappy/duckdb", "parquet-zstd/duckdb", "hdf5", "zarr"},
      name);
}

void run_ingest_suite(const Settings& settings) {
  if (!settings.wants("zipflow") && !settings.wants("cpu")) return;
  const auto script = this_program().parent_path().parent_path() / "bench" / "ingest.py";
  if (!exists(script)) throw std::runtime_error("ingest needs " + script.string());
  std::fflush(stdout);
  run_program({find_python("ingest"), script.string(), "--data=" + settings.data.string(),
               "--json=" + settings.json.string(), fmt::format("--scale={}", settings.scale.value_or(10)),
               fmt::format("--cases={}", fmt::join(settings.files, ",")),
               fmt::format("--subjects={}", fmt::join(settings.subjects, ",")),
               fmt::format("--runs={}", settings.runs)},
              {python_path()});
}

}  // namespace zipflow::bench
