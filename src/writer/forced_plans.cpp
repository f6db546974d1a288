#include "writer/forced_plans.hpp"

#include <set>

namespace zipflow::detail {
namespace {

struct Resolver {
  const std::map<std::string, std::string>& plans;
  std::set<std::string> used;
  Requests requests;

  void visit(const Field& field, const std::string& path, const std::string* plan) {
    const auto own = plans.find(path);
    if (own != plans.end()) {
      plan = &own->second;
      used.insert(path);
    }
    const Layout layout = field.type.layout;
    const bool is_number = layout == Layout::number || layout == Layout::boolean;
    const bool is_string =
        layout == Layout::binary || layout == Layout::view || layout == Layout::fixed_binary;
    if (plan != nullptr && (is_number || is_string)) {
      requests[&field] = in_column(
          path, [&] { return parse_request(*plan, is_number ? Family::numbers : Family::strings); });
    }
    for (const Field& child : field.children) visit(child, path + "." + child.name, plan);
  }
};

}  // namespace

Requests resolve_plans(const Field& schema, const std::map<std::string, std::string>& plans) {
  Resolver resolver{plans};
  for (const Field& column : schema.children) resolver.visit(column, column.name, nullptr);
  for (const auto& [path, plan] : plans) {
    if (!resolver.used.contains(path))
      fail(ErrorCode::invalid_argument, "a plan names the unknown column {}", in_quotes(path));
  }
  return std::move(resolver.requests);
}

}  // namespace zipflow::detail
