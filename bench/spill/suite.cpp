// The `spill` suite: each input along each route, for each subject.
#include <optional>

#include "spill/managed.hpp"
#include "spill/nvcomp_spill.hpp"
#include "spill/stress.hpp"
#include "suites.hpp"
#include "synthetic.hpp"

namespace zipflow::bench {
namespace {

// At a scale of 1: 100 million int64, and about what lineitem takes.
constexpr double spill_input_bytes = 8e8;

std::vector<RawBuffer> spill_buffers(const Settings& settings, const std::string& name, double scale) {
  if (name == "lineitem") return Dataset(tpch_file(settings.data, scale, name)).buffers;
  const Distribution& numbers = distribution(name);
  return {{name, 0, numbers.width, numbers.values(std::size_t(spill_input_bytes * scale / numbers.width))}};
}

// One input's cases. What its subjects share is made when the first of them needs it.
class SpillCases {
 public:
  SpillCases(const Settings& settings, const SpillInput& input, std::string name, Report& report)
      : settings_(settings), input_(input), name_(std::move(name)), report_(report) {}

  void add_ours(const Route& route) {
    const Tier tier = route.tier;
    add(route, "zipflow", [&] { return managed(Room::none).measure(tier, Meanwhile::idle); });
    if (tier == Tier::pageable) return;
    add(route, "zipflow-reused", [&] { return managed(Room::none).measure(tier, Meanwhile::reused); });
    add(route, "zipflow-roomy", [&] { return managed(Room::plenty).measure(tier, Meanwhile::idle); });
    if (tier == Tier::pinned) return;
    add(route, "zipflow-try-free", [&] { return managed(Room::none).measure_try_free(); });
    add(route, "zipflow-trimmed", [&] { return managed(Room::none).measure(tier, Meanwhile::trimmed); });
    add(route, "zipflow-call", [&] { return measure_bare_calls(input_); });
  }

  // A raw spill cannot stay on the GPU, so there the pinned one stands for what compressing replaces.
  void add_raw(const Route& route) {
    const Tier tier = std::max(route.tier, Tier::pinned);
    add(route, "raw", [&] {
      if (!raw_.contains(tier)) raw_.emplace(tier, measure_raw_spill(input_, tier));
      return raw_.at(tier);
    });
  }

  void add_nvcomp(const Route& route, const std::vector<Route>& all) {
    const auto measure = [&](bool dense) {
      return (peer_ ? *peer_ : peer_.emplace(input_, all)).measure(route.tier, dense);
    };
    add(route, "nvcomp", [&] { return measure(false); });
    if (route.tier == Tier::compressed) add(route, "nvcomp-dense", [&] { return measure(true); });
  }

 private:
  void add(const Route& route, const std::string& subject, const std::function<Result()>& measure) {
    if (settings_.wants(subject)) report_.add({"spill", spill_case(name_, route), subject}, measure);
  }

  const ManagedInput& managed(Room room) { return managed_.try_emplace(room, input_, room).first->second; }

  const Settings& settings_;
  const SpillInput& input_;
  const std::string name_;
  Report& report_;
  std::map<Room, ManagedInput> managed_;
  std::map<Tier, Result> raw_;
  std::optional<NvcompSpill> peer_;
};

void run_spill_input(const Settings& settings, const Gpu& gpu, const std::string& name, Report& report) {
  std::vector<Route> routes;
  for (const Route& route : spill_routes) {
    if (contains(settings.spills, spill_case(name, route))) routes.push_back(route);
  }
  if (routes.empty()) return;

  const Phase phase(name + " in all");
  const double scale = settings.scale.value_or(1);
  const SpillInput input(gpu, spill_buffers(settings, name, scale), settings.runs);
  report.set_context({gpu.name(), scale, input.host[0].bytes().size() / input.host[0].width});
  SpillCases cases(settings, input, name, report);
  for (const Route& route : routes) cases.add_ours(route);
  for (const Route& route : routes) cases.add_raw(route);
  for (const Route& route : routes) cases.add_nvcomp(route, routes);
}

}  // namespace

void run_spill_suite(const Settings& settings, Report& report) {
  const Gpu gpu;
  log(gpu.name());
  for (const std::string_view name : spill_inputs) run_spill_input(settings, gpu, std::string(name), report);
  report.set_context({gpu.name(), 1});
  for (const std::string_view name : {stress_over_budget, stress_full_card}) {
    if (!contains(settings.spills, name)) continue;
    report.add({"spill", std::string(name), "zipflow"},
               [&] { return measure_stress(settings.seconds, name == stress_full_card); });
  }
}

}  // namespace zipflow::bench
