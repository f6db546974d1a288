#include "runtime/kernel_limit.hpp"

#include <unordered_set>

#include "compiler/fusion.hpp"
#include "runtime/launches.hpp"

namespace zipflow::detail {
namespace {

constexpr u64 free_weight = 1024;
constexpr u64 file_bytes_a_weight = 512;
// With its share of the stages that store.
constexpr u64 most_stages_a_node = 4;

// NVRTC takes about 35 ms for each unit.
constexpr u64 kernel_weight(u64 stages) { return stages + stages * stages / 32; }

u64 expanded_nodes(const Plan& plan) {
  u64 nodes = 1 + (plan.target == nullptr ? 0 : expanded_nodes(*plan.target));
  for (const Plan& child : plan.children) nodes += expanded_nodes(child);
  return nodes;
}

// As if no two chunks shared a kernel. Most files pass even so, and need not be lowered.
u64 weight_at_most(const Footer& footer) {
  u64 weight = 0;
  const auto add = [&](const Chunk& chunk) {
    for_each_plan(chunk.array, [&](const Plan& plan) {
      weight += kernel_weight(most_stages_a_node * expanded_nodes(plan));
    });
  };
  for (const RowGroup& group : footer.row_groups) std::ranges::for_each(group.columns, add);
  std::ranges::for_each(footer.dictionaries, add);
  std::ranges::for_each(footer.tables, add, &TableChunk::chunk);
  return weight;
}

bool distinct_kernels_fit(const Footer& footer, u64 allowed) {
  const Work work = sketch_work(footer, select(footer, {}));
  const auto hash = [](const Shape& shape) { return shape.hash(); };
  std::unordered_set<Shape, decltype(hash)> graphs;
  std::unordered_set<Shape, decltype(hash)> kernels;
  u64 weight = 0;
  Graph graph;
  const auto fits = [&](const Part& part) {
    if (part.plan->count == 0) return true;
    graph.clear();
    lower_part(part, graph);
    if (!graphs.insert(graph.shape()).second) return true;
    for (const Kernel& kernel : split_into_kernels(graph.shape(), true).kernels) {
      if (kernels.insert(kernel.shape).second) weight += kernel_weight(kernel.shape.stages.size());
    }
    return weight <= allowed;
  };
  return std::ranges::all_of(work.tasks, [&](const ChunkTask& task) {
    // A reference decodes its source again, or reads it from the output if the load has that column too.
    graph.decoded_columns.clear();
    if (!std::ranges::all_of(task.parts, fits)) return false;
    note_decoded_columns(work, task, graph);
    return std::ranges::all_of(task.parts, fits);
  });
}

}  // namespace

void require_few_kernels(const Source& source) {
  if (source.foreign() != nullptr || source.has_few_kernels()) return;
  const u64 allowed = free_weight + source.size() / file_bytes_a_weight;
  if (weight_at_most(source.footer()) > allowed && !distinct_kernels_fit(source.footer(), allowed)) {
    fail(ErrorCode::unsupported,
         "its plans need more GPU kernels, or larger ones, than a file of its size may have compiled; use "
         "the CPU, or pack it with simpler plans");
  }
  source.has_few_kernels() = true;
}

}  // namespace zipflow::detail
