#include "planner/plan_text.hpp"

#include "encodings/registry.hpp"
#include "planner/request.hpp"

namespace zipflow::detail {
namespace {

std::string quoted_if_needed(const std::string& name) {
  if (!name.empty() && std::ranges::all_of(name, is_name_character)) return name;
  std::string text(1, '"');
  for (const char character : name) text.append(character == '"' ? 2 : 1, character);
  return text + '"';
}

}  // namespace

std::string plan_text(const Plan& plan, std::span<const Field> columns, const RowGroup& group) {
  if (plan.encoding == column_id) {
    const u64 column = plan.parameters[0];
    const u64 child = plan.parameters[1];
    std::string text = fmt::format("@{}", quoted_if_needed(columns[column].name));
    if (child == 0) return text;
    return fmt::format("{}:{}", text,
                       encoding_of(group.columns[column].array.values[0]).children[child - 1].name);
  }
  const Encoding& encoding = encoding_of(plan);
  std::string text(encoding.name);
  for (std::size_t slot = 0; slot < plan.children.size(); ++slot) {
    text += slot == 0 ? "(" : ", ";
    if (plan.children.size() > 1 && encoding.children[slot].holds != Child::source)
      text += fmt::format("{}=", encoding.children[slot].name);
    text += plan_text(plan.children[slot], columns, group);
  }
  return plan.children.empty() ? text : text + ")";
}

}  // namespace zipflow::detail
