// Starts the `recompile` suite, which is recompile.py.
#include <fmt/format.h>

#include <cstdio>

#include "host.hpp"
#include "suites.hpp"

namespace zipflow::bench {

void run_recompile_suite(const Settings& settings) {
  const auto folder = this_program().parent_path().parent_path() / "bench";
  if (!exists(folder / "upload-recompiled"))
    throw std::runtime_error("recompile needs a build with LLVM and Clang 19, and the CUDA runtime");
  std::fflush(stdout);
  run_program({find_python("recompile"), (folder / "recompile.py").string(), "--programs=" + folder.string(),
               "--input=" + settings.input.string(), "--json=" + settings.json.string(),
               fmt::format("--runs={}", settings.runs)});
}

}  // namespace zipflow::bench
