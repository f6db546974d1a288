// Starts the `zfzip` suite, which is zfzip.py.
#include <fmt/format.h>

#include <cstdio>

#include "host.hpp"
#include "suites.hpp"

namespace zipflow::bench {

bool is_zfzip_case(const std::string& name) {
  return contains({"gzip", "zlib", "zstd", "lz4", "scaling"}, name.substr(0, name.find('/')));
}

void run_zfzip_suite(const Settings& settings) {
  const auto programs = this_program().parent_path();
  const auto script = programs.parent_path() / "bench" / "zfzip.py";
  for (const auto& needed : {programs / "zfzip", script}) {
    if (!exists(needed)) throw std::runtime_error("zfzip needs " + needed.string());
  }
  std::fflush(stdout);
  run_program({find_python("zfzip"), script.string(), "--zfzip=" + (programs / "zfzip").string(),
               "--input=" + settings.input.string(), "--json=" + settings.json.string(),
               fmt::format("--cases={}", fmt::join(settings.commands, ",")),
               fmt::format("--threads={}", fmt::join(settings.threads, ",")),
               fmt::format("--runs={}", settings.runs)});
}

}  // namespace zipflow::bench
