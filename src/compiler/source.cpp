#include "compiler/source.hpp"

#include <fmt/core.h>

#include <set>

#include "base/checksum.hpp"

namespace zipflow::detail {
namespace {

constexpr std::string_view pattern_names[] = {"parallel", "grouped", "serial"};

std::string step_type(const Stage& stage) {
  std::string parameters;
  if (stage.lane == Lane::word32 || stage.lane == Lane::word64)
    parameters = stage.lane == Lane::word32 ? "u32" : "u64";
  if (stage.constant != 0) parameters += fmt::format("{}{}", parameters.empty() ? "" : ", ", stage.constant);
  return parameters.empty() ? std::string(stage.step->name)
                            : fmt::format("{}<{}>", stage.step->name, parameters);
}

// Such a stage calls its inputs' functions at once, so they must have passed their checks.
bool evaluates_inputs(const Stage& stage) {
  return stage.step->pattern != Pattern::parallel || stage.step->writes;
}

std::string emit_domain(const Domain& domain, std::size_t id) {
  const u32 first = domain.first_argument;
  if (domain.parent == no_id) {
    return fmt::format(
        "  const Tile tile{0} = Block::whole_tile(index, block[{1}]);\n  if (tile{0}.count == 0) return;\n",
        id, first);
  }
  return fmt::format("  const Tile tile{} = block.group_tile(tile{}, block[{}], block[{}]);\n", id,
                     domain.parent, first, first + 1);
}

// The stage whose shared memory lies over the passing memory of others: the largest that runs after them all.
StageId overlaid_stage(const Shape& kernel) {
  StageId largest = no_id;
  for (StageId id = kernel.stages.size(); id-- > 0;) {
    if (kernel.stages[id].step->passing_bytes != 0) return largest;
    if (kernel.stages[id].shared_bytes() > (largest == no_id ? 0 : kernel.stages[largest].shared_bytes()))
      largest = id;
  }
  return no_id;
}

std::string emit_overlay(const Shape& kernel, StageId overlaid) {
  std::string members;
  for (std::size_t id = 0; id < kernel.stages.size(); ++id) {
    const Stage& stage = kernel.stages[id];
    if (stage.step->passing_bytes != 0)
      members += fmt::format("    {}::Passing passing{};\n", step_type(stage), id);
    if (id == overlaid) members += fmt::format("    {}::Shared shared{};\n", step_type(stage), id);
  }
  return members.empty() ? "" : "  ZF_SHARED union {\n" + members + "  } overlay;\n";
}

std::string emit_stage(const Stage& stage, std::size_t id, bool overlaid) {
  const std::string type = step_type(stage);
  std::string text;
  std::string call =
      fmt::format("{}::make{}(block, tile{}", type, stage.step->batches ? "<store_units>" : "", stage.domain);
  const auto pass_memory = [&](const std::string& name, u32 bound) {
    text += fmt::format("  static_assert(sizeof {} <= {});\n", name, bound);
    call += ", " + name;
  };
  if (stage.groups != no_id) call += fmt::format(", tile{}", stage.groups);
  if (evaluates_inputs(stage)) text += "  if (block.stop()) return;\n";
  if (stage.step->pattern != Pattern::parallel) {
    if (!overlaid) text += fmt::format("  ZF_SHARED {}::Shared shared{};\n", type, id);
    pass_memory(fmt::format("{}shared{}", overlaid ? "overlay." : "", id), stage.shared_bytes());
  }
  if (stage.step->passing_bytes != 0)
    pass_memory(fmt::format("overlay.passing{}", id), stage.step->passing_bytes);
  for (u32 i = 0; i < stage.argument_count; ++i) call += fmt::format(", block[{}]", stage.first_argument + i);
  for (const StageId input : stage.inputs) {
    if (input != no_id) call += fmt::format(", stage{}", input);
  }
  return text + (stage.lane == Lane::none ? fmt::format("  {});\n", call)
                                          : fmt::format("  const auto stage{} = {});\n", id, call));
}

std::string emit_stages(const Shape& kernel) {
  std::string text;
  for (std::size_t id = 0; id < kernel.domains.size(); ++id) text += emit_domain(kernel.domains[id], id);
  const StageId overlaid = overlaid_stage(kernel);
  text += emit_overlay(kernel, overlaid);

  // Stages that wait on no barrier come first, so that their loads from global memory overlap.
  std::vector<bool> waits;
  std::string later;
  for (const Stage& stage : kernel.stages) {
    const bool after_barrier =
        std::ranges::any_of(stage.inputs, [&](StageId input) { return input != no_id && waits[input]; });
    waits.push_back(after_barrier || evaluates_inputs(stage));
    (waits.back() ? later : text) += emit_stage(stage, waits.size() - 1, waits.size() - 1 == overlaid);
  }
  return text + later + "  block.finish();\n";
}

// The barrier keeps a tile's shared memory until all threads are done with it.
std::string emit_tile_loop(const Shape& kernel, u32 tiles) {
  if (tiles == 1)
    return fmt::format("  decode_tile(Block(arguments, {}, status), block_column());\n",
                       kernel.argument_count);
  return fmt::format(
      "  ZF_NO_UNROLL\n  for (u32 turn = 0; turn < {0}; ++turn) {{\n"
      "    decode_tile(Block(arguments, {1}, status), block_column() * {0} + turn);\n{2}  }}\n",
      tiles, kernel.argument_count, pattern_of(kernel) == Pattern::parallel ? "" : "    barrier();\n");
}

}  // namespace

std::string emit_source(const Shape& kernel, const Schedule& schedule) {
  std::string text =
      block_constants(schedule.threads, schedule.scan_values) +
      fmt::format("namespace zf {{\nconstexpr unsigned store_units = {};\n}}\n\n", schedule.store_units);
  std::set<std::string_view> headers;
  for (const Stage& stage : kernel.stages) headers.insert(stage.step->header);
  for (const std::string_view header : headers) text += fmt::format("#include \"{}\"\n", header);
  std::set<std::string_view> defined;
  for (const Stage& stage : kernel.stages) {
    if (defined.insert(stage.step->definition).second) text += stage.step->definition;
  }
  return text + fmt::format(
                    "\nusing namespace zf;\n\nZF_INLINE void decode_tile(Block block, u32 index) "
                    "{{\n{}}}\n\n{} {{\n{}}}\n",
                    emit_stages(kernel),
                    kernel_declaration(least_blocks(schedule), "const u64* arguments, u32* status"),
                    emit_tile_loop(kernel, schedule.tiles));
}

std::string_view name_of(Pattern pattern) { return pattern_names[static_cast<int>(pattern)]; }

std::string describe_stages(const Shape& kernel, const Schedule& schedule) {
  std::string text = describe_schedule(kernel, schedule) + "\n";
  for (std::size_t id = 0; id < kernel.stages.size(); ++id) {
    const Stage& stage = kernel.stages[id];
    std::string inputs;
    for (const StageId input : stage.inputs) {
      if (input != no_id) inputs += fmt::format("{}stage{}", inputs.empty() ? "" : ", ", input);
    }
    text +=
        fmt::format("stage{:<3}{:<10}{}({})\n", id, name_of(stage.step->pattern), step_type(stage), inputs);
  }
  return text;
}

u64 headers_checksum() {
  static const u64 sum = [] {
    std::string all;
    for (const DeviceHeader& header : device_headers()) all.append(header.name).append(header.text);
    return checksum(all);
  }();
  return sum;
}

}  // namespace zipflow::detail
