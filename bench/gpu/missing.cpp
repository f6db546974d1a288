// Stands in for the GPU suites in a build that lacks what they need.
#include "suites.hpp"

namespace zipflow::bench {
namespace {

[[noreturn]] void refuse() {
  throw std::runtime_error("this build has no GPU suites: install " ZIPFLOW_MISSING ", then build again");
}

}  // namespace

void run_gpu_suites(const Settings&, Report&) { refuse(); }
void run_plan_suites(const Settings&, Report&) { refuse(); }
void run_spill_suite(const Settings&, Report&) { refuse(); }
void run_live_suite(const Settings&, Report&) { refuse(); }
void run_first_load(const std::filesystem::path&) { refuse(); }

}  // namespace zipflow::bench
