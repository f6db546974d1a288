// Table::describe and Table::explain.
#include "api/state.hpp"
#include "encodings/shared/shared.hpp"
#include "planner/plan_text.hpp"
#include "runtime/foreign_table.hpp"
#include "runtime/launches.hpp"

namespace zipflow {

using namespace detail;

namespace {

void require_chunk(const Source& source, std::size_t column, std::size_t row_group) {
  const Footer& footer = source.footer();
  if (column >= footer.schema.children.size() || row_group >= footer.row_groups.size()) {
    fail(ErrorCode::invalid_argument, "{}: there is no column {} in row group {}", source.name(), column,
         row_group);
  }
}

Work sketch_chunk(const Footer& footer, std::size_t column, std::size_t row_group) {
  Selection selection{{}, {static_cast<u32>(column)}, {static_cast<u32>(row_group)}};
  selection.schema.children.push_back(footer.schema.children[column]);
  return sketch_work(footer, selection);
}

using Spelling = std::function<std::string(const Plan&)>;

void list_parts(const Field& field, const ArrayPlan& array, const std::string& path, const Spelling& spell,
                std::vector<PartInfo>& parts) {
  const auto add = [&](const char* role, const Plan& plan) {
    parts.push_back({path, role, spell(plan), plan.count, stored_bytes(plan)});
  };
  if (array.validity) add("validity", *array.validity);
  for (const Plan& plan : array.values) {
    add(plan.kind == Kind::offsets     ? "offsets"
        : &plan == array.values.data() ? "values"
                                       : "high words",
        plan);
  }
  for (std::size_t i = 0; i < field.children.size(); ++i) {
    list_parts(field.children[i], array.children[i], path + "." + field.children[i].name, spell, parts);
  }
}

bool uses_table(const Plan& plan, u32 input) {
  if (is_shared(plan)) return decoded_buffer(plan).input == input;
  return std::ranges::any_of(plan.children, [&](const Plan& child) { return uses_table(child, input); });
}

// The source whose own plan uses the table, or else the column itself.
std::size_t user_of(u32 input, const RowGroup& group, std::size_t column,
                    std::span<const std::size_t> sources) {
  for (const std::size_t source : sources) {
    if (uses_table(group.columns[source].array.values[0], input)) return source;
  }
  return column;
}

}  // namespace

ChunkInfo Table::describe(std::size_t column, std::size_t row_group) const {
  require_chunk(*source_, column, row_group);
  if (const ForeignTable* table = source_->foreign()) return table->describe(column, row_group);
  const Footer& footer = source_->footer();
  const RowGroup& group = footer.row_groups[row_group];
  const Chunk& chunk = group.columns[column];
  const Field& field = footer.schema.children[column];
  const Spelling spell = [&](const Plan& plan) { return plan_text(plan, footer.schema.children, group); };
  ChunkInfo info{chunk.array.length, chunk.array.nulls, raw_bytes(footer, column, row_group), chunk.size};
  list_parts(field, chunk.array, field.name, spell, info.parts);
  for (const u32 input : chunk.needs) {
    if (input < first_table_input) {
      info.source_columns.push_back(input);
      continue;
    }
    const TableChunk& table = footer.tables[input - first_table_input];
    info.shared_tables.push_back({input - first_table_input,
                                  user_of(input, group, column, info.source_columns), spell(table.plan()),
                                  table.plan().count, table.chunk.size});
  }
  return info;
}

std::vector<KernelInfo> Table::explain(std::size_t column, std::size_t row_group) const {
  require_chunk(*source_, column, row_group);
  std::vector<KernelInfo> kernels;
  const auto add_kernels = [&](const Graph& graph) {
    const std::shared_ptr<const GeneratedProgram> program = generate(graph.shape());
    for (const auto& kernel : program->generic)
      kernels.push_back({describe_stages(kernel->shape, kernel->schedule), kernel->source});
  };
  if (const ForeignTable* table = source_->foreign()) {
    std::ranges::for_each(table->graphs(column, row_group), add_kernels);
    return kernels;
  }
  const Work work = sketch_chunk(source_->footer(), column, row_group);
  const Chunk* chunk = &source_->footer().row_groups[row_group].columns[column];
  const auto task =
      std::ranges::find(work.tasks, chunk, [](const ChunkTask& one) { return one.place.chunk; });
  for (const Part& part : task->parts) {
    Graph graph;
    lower_part(part, graph);
    add_kernels(graph);
  }
  return kernels;
}

}  // namespace zipflow
