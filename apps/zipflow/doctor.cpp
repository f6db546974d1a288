// `zipflow doctor`: what this machine offers. Having no GPU is a finding, not a failure.
#include "commands.hpp"
#include "json.hpp"
#include "text.hpp"

namespace zipflow::cli {
namespace {

void print_system_json(const SystemInfo& system) {
  Json gpus = Json::array();
  for (const GpuInfo& gpu : system.gpus) {
    gpus.push_back({{"device", Device::cuda(gpu.index).name()},
                    {"name", gpu.name},
                    {"architecture", gpu.architecture},
                    {"memory_bytes", gpu.memory_bytes},
                    {"link_gb_per_s", gpu.link_bytes_per_second / 1e9},
                    {"problem", text_or_null(gpu.problem)}});
  }
  print_json({{"version", version()},
              {"threads", system.threads},
              {"simd", system.simd},
              {"driver", text_or_null(system.driver)},
              {"nvrtc", text_or_null(system.nvrtc)},
              {"kernel_cache", text_or_null(system.kernel_cache)},
              {"gpus", gpus},
              {"problem", text_or_null(system.problem)}});
}

void print_system(const SystemInfo& system) {
  std::vector<std::vector<std::string>> rows{
      {"zipflow", std::string(version())},
      {"cpu", fmt::format("{}, {}", format_count(system.threads, "thread"), system.simd)},
      {"driver", system.driver.empty() ? "not found" : system.driver},
      {"nvrtc", system.nvrtc.empty() ? "not found" : system.nvrtc},
      {"kernel cache", system.kernel_cache.empty() ? "in memory only" : system.kernel_cache}};
  for (const GpuInfo& gpu : system.gpus) {
    const std::string state = gpu.problem.empty()
                                  ? fmt::format("link {:.1f} GB/s", gpu.link_bytes_per_second / 1e9)
                                  : "cannot be used: " + gpu.problem;
    rows.push_back(
        {Device::cuda(gpu.index).name(), fmt::format("{}, sm_{}, {}, {}", gpu.name, gpu.architecture,
                                                     format_bytes(gpu.memory_bytes), state)});
  }
  rows.push_back({"loads go to", system.problem.empty() ? "the GPU" : "the CPU: " + system.problem});
  fmt::print("{}", format_table(rows, "<<"));
}

}  // namespace

void run_doctor(bool json) {
  const SystemInfo system = diagnose();
  if (json) return print_system_json(system);
  print_system(system);
}

}  // namespace zipflow::cli
