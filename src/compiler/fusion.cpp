#include "compiler/fusion.hpp"

#include "ir/memory.hpp"

namespace zipflow::detail {
namespace {

// More than any plan can take.
constexpr u32 levels_a_phase = 1 << 20;

// Of a stage together with all that is fused into it.
struct Placement {
  u32 level = 0;
  u32 shared_bytes = 0;
  u32 passing_bytes = 0;  // the stages take turns with this
  bool writes = false;
};

// Copies a shape, with a store and a load in place of each edge that cannot stay fused.
class EdgeCutter {
 public:
  EdgeCutter(const Shape& source, bool fuse) : shape{source.domains, {}, source.argument_count} {
    std::vector<StageId> renamed;
    for (Stage stage : source.stages) {
      if (stage.after != no_id) stage.after = renamed[stage.after];
      for (StageId& input : stage.inputs) {
        if (input == no_id) continue;
        input = renamed[input];
        if (!fuse && !is_store(stage) && !shape.stages[input].step->trivial) input = cut(input);
      }
      while (StageId* input = input_to_cut(stage)) *input = cut(*input);
      renamed.push_back(add(stage));
    }
  }

  Shape shape;
  std::vector<Placement> placements;
  std::vector<Temporary> temporaries;

 private:
  static bool is_store(const Stage& stage) {
    return stage.step->writes && stage.step->pattern == Pattern::parallel;
  }

  Placement place(const Stage& stage) const {
    Placement placement{stage.after == no_id ? 0 : placements[stage.after].level + 1, stage.shared_bytes(),
                        stage.step->passing_bytes, stage.step->writes};
    placement.level = std::max(placement.level, stage.step->phase * levels_a_phase);
    for (const StageId input : stage.inputs) {
      if (input == no_id) continue;
      placement.level = std::max(placement.level, placements[input].level);
      placement.shared_bytes += placements[input].shared_bytes;
      placement.passing_bytes = std::max(placement.passing_bytes, placements[input].passing_bytes);
      placement.writes |= placements[input].writes;
    }
    return placement;
  }

  // An input that only computes moves to its consumer's level. One that writes cannot: others wait for it.
  StageId* input_to_cut(Stage& stage) const {
    const Placement whole = place(stage);
    StageId* largest = nullptr;
    for (StageId& input : stage.inputs) {
      if (input == no_id) continue;
      if (placements[input].writes && placements[input].level < whole.level) return &input;
      if (largest == nullptr || placements[input].shared_bytes > placements[*largest].shared_bytes)
        largest = &input;
    }
    return whole.shared_bytes + whole.passing_bytes > max_shared_bytes ? largest : nullptr;
  }

  StageId add(const Stage& stage) {
    placements.push_back(place(stage));
    shape.stages.push_back(stage);
    return shape.stages.size() - 1;
  }

  StageId cut(StageId producer) {
    const Lane lane = shape.stages[producer].lane;
    const DomainId domain = shape.stages[producer].domain;
    temporaries.push_back({shape.domains[domain].first_argument, bytes_of(lane)});
    const Stage access{.domain = domain,
                       .constant = bytes_of(lane),
                       .first_argument = shape.argument_count++,
                       .argument_count = 1};
    Stage store = access;
    store.step = &store_step;
    store.inputs[0] = producer;
    Stage load = access;
    load.step = &load_step;
    load.lane = lane;
    load.after = add(store);
    return add(load);
  }
};

// Copies a writer and everything that it consumes into a kernel.
class KernelBuilder {
 public:
  KernelBuilder(const Shape& source, std::vector<StageId>& renamed_stages)
      : source_(source), stages_(renamed_stages), domains_(source.domains.size(), no_id) {}

  StageId copy_stage(StageId id) {
    if (stages_[id] != no_id) return stages_[id];
    Stage stage = source_.stages[id];
    stage.after = no_id;
    stage.domain = copy_domain(stage.domain);
    stage.groups = copy_domain(stage.groups);
    for (StageId& input : stage.inputs) input = input == no_id ? no_id : copy_stage(input);
    stage.first_argument = copy_arguments(stage.first_argument, stage.argument_count);
    kernel.shape.stages.push_back(stage);
    return stages_[id] = kernel.shape.stages.size() - 1;
  }

  Kernel kernel;

 private:
  DomainId copy_domain(DomainId id) {
    if (id == no_id) return no_id;
    if (domains_[id] != no_id) return domains_[id];
    const Domain& domain = source_.domains[id];
    const DomainId parent = copy_domain(domain.parent);
    kernel.shape.domains.push_back({parent, copy_arguments(domain.first_argument, domain.argument_count())});
    return domains_[id] = kernel.shape.domains.size() - 1;
  }

  u32 copy_arguments(u32 first, u32 count) {
    for (u32 i = 0; i < count; ++i) kernel.arguments.push_back(first + i);
    return std::exchange(kernel.shape.argument_count, kernel.arguments.size());
  }

  const Shape& source_;
  std::vector<StageId>& stages_;
  std::vector<DomainId> domains_;
};

}  // namespace

Program split_into_kernels(const Shape& shape, bool fuse) {
  EdgeCutter cut(shape, fuse);
  const std::size_t stages = cut.shape.stages.size();
  Program program{{}, std::move(cut.temporaries)};
  std::vector<bool> covered(stages);
  for (std::size_t id = stages; id-- > 0;) {
    if (!cut.shape.stages[id].step->writes || covered[id]) continue;
    std::vector<StageId> renamed(stages, no_id);
    KernelBuilder builder(cut.shape, renamed);
    builder.copy_stage(id);
    builder.kernel.level = cut.placements[id].level;
    program.kernels.push_back(std::move(builder.kernel));
    for (std::size_t other = 0; other < stages; ++other)
      covered[other] = covered[other] || renamed[other] != no_id;
  }
  std::ranges::stable_sort(program.kernels, {}, &Kernel::level);
  return program;
}

}  // namespace zipflow::detail
