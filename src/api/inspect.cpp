// Table::describe and Table::explain.
#include "api/state.hpp"
#include "encodings/registry.hpp"
#include "runtime/launches.hpp"

namespace zipflow {

using namespace detail;

namespace {

Work sketch_chunk(const Source& source, std::size_t column, std::size_t row_group) {
  const Footer& footer = source.footer();
  if (column >= footer.schema.children.size() || row_group >= footer.row_groups.size()) {
    fail(ErrorCode::invalid_argument, "{}: there is no column {} in row group {}", source.name(), column,
         row_group);
  }
  Selection selection{{}, {static_cast<u32>(column)}, {static_cast<u32>(row_group)}};
  selection.schema.children.push_back(footer.schema.children[column]);
  return sketch_work(footer, selection);
}

void list_parts(const Field& field, const ArrayPlan& array, const std::string& path,
                std::vector<PartInfo>& parts) {
  const auto add = [&](const char* role, const Plan& plan) {
    parts.push_back({path, role, plan_text(plan), plan.count, stored_bytes(plan)});
  };
  if (array.validity) add("validity", *array.validity);
  for (const Plan& plan : array.values) {
    add(plan.kind == Kind::offsets     ? "offsets"
        : &plan == array.values.data() ? "values"
                                       : "high words",
        plan);
  }
  for (std::size_t i = 0; i < field.children.size(); ++i) {
    list_parts(field.children[i], array.children[i], path + "." + field.children[i].name, parts);
  }
}

// Dictionaries belong to the table, and not to any one chunk.
void drop_dictionaries(OutputArray& array) {
  array.dictionary.clear();
  for (OutputArray& child : array.children) drop_dictionaries(child);
}

}  // namespace

ChunkInfo Table::describe(std::size_t column, std::size_t row_group) const {
  Work work = sketch_chunk(*source_, column, row_group);
  drop_dictionaries(work.output);
  const ChunkPlace& place = work.tasks[0].place;
  ChunkInfo info{place.chunk->array.length, place.chunk->array.nulls, buffer_bytes(work.output),
                 place.chunk->size};
  list_parts(*place.column, place.chunk->array, place.column->name, info.parts);
  return info;
}

std::vector<KernelInfo> Table::explain(std::size_t column, std::size_t row_group) const {
  std::vector<KernelInfo> kernels;
  const Work work = sketch_chunk(*source_, column, row_group);
  for (const Part& part : work.tasks[0].parts) {
    Graph graph;
    lower_part(part, graph);
    const std::shared_ptr<const GeneratedProgram> program = generate(graph.shape(), {});
    for (std::size_t i = 0; i < program->kernels.size(); ++i) {
      kernels.push_back(
          {describe_stages(program->kernels[i].shape, program->schedules[i]), program->sources[i]});
    }
  }
  return kernels;
}

}  // namespace zipflow
