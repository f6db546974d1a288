#include "writer/forced_plans.hpp"

#include <set>

#include "encodings/links.hpp"

namespace zipflow::detail {
namespace {

std::optional<Family> family_of_values(const Field& field) {
  if (field.type.holds_words()) return Family::numbers;
  if (field.type.holds_strings()) return Family::strings;
  return std::nullopt;
}

class Resolver {
 public:
  Resolver(const Field& schema, const std::map<std::string, std::string>& plans)
      : columns_(schema.children), plans_(plans) {}

  Requests resolve() && {
    for (const Field& column : columns_) visit(column, column.name, nullptr, true);
    for (const auto& [path, plan] : plans_) {
      if (!used_.contains(path))
        fail(ErrorCode::invalid_argument, "a plan names the unknown column {}", in_quotes(path));
    }
    for (const auto& [column, root] : roots_) require_root(columns_[column], *root);
    for (u32 column = 0; column < columns_.size(); ++column) {
      std::vector<u32> path{column};
      u32 met = 0;
      in_column(columns_[column].name, [&] { follow(requests_[&columns_[column]], 1, path, met); });
    }
    return std::move(requests_);
  }

 private:
  void visit(const Field& field, const std::string& path, const std::string* plan, bool is_column) {
    const auto own = plans_.find(path);
    if (own != plans_.end()) {
      plan = &own->second;
      used_.insert(path);
    }
    const std::optional<Family> family = family_of_values(field);
    if (plan != nullptr && family) {
      const ColumnFinder find = [&](const std::string& name, Aspect aspect) {
        return find_source(name, aspect);
      };
      requests_[&field] =
          in_column(path, [&] { return parse_request(*plan, *family, is_column ? find : nullptr); });
    }
    for (const Field& child : field.children) visit(child, path + "." + child.name, plan, false);
  }

  u32 find_source(const std::string& name, Aspect aspect) {
    const auto matches = std::ranges::count(columns_, name, &Field::name);
    if (matches != 1)
      fail(ErrorCode::invalid_argument, "the plan refers to {}, and {} columns have that name",
           in_quotes(name), matches);
    const u32 column = std::ranges::find(columns_, name, &Field::name) - columns_.begin();
    const std::optional<Family> family = family_of_values(columns_[column]);
    if (!family || (family == Family::strings && aspect != Aspect::codes))
      fail(ErrorCode::invalid_argument,
           "a plan can refer to numbers, or to the :codes of strings, but not so to {}", in_quotes(name));
    if (aspect != Aspect::values) roots_.emplace_back(column, root_for(aspect, *family));
    return column;
  }

  void require_root(const Field& column, const Encoding& root) {
    Request& request = requests_[&column];
    if (request.encoding == nullptr) request = request_for(root);
    if (request.encoding != &root)
      fail(ErrorCode::invalid_argument, "column {} must be a '{}' for the plan that refers to it",
           in_quotes(column.name), root.name);
  }

  // Leaves room for whatever the planner puts below a request.
  void follow(const Request& request, u32 depth, std::vector<u32>& path, u32& met) {
    if (depth + max_plan_depth > max_expanded_depth || met > max_references)
      fail(ErrorCode::invalid_argument, "the plan leads through too many references");
    for (const Request& child : request.children) follow(child, depth + 1, path, met);
    if (request.encoding == nullptr || request.encoding->id != column_id) return;
    const Field& source = columns_[request.reference.column];
    if (std::ranges::find(path, request.reference.column) != path.end())
      fail(ErrorCode::invalid_argument, "the references through column {} form a cycle",
           in_quotes(source.name));
    path.push_back(request.reference.column);
    follow(requests_[&source], depth + 1, path, ++met);
    path.pop_back();
  }

  const std::vector<Field>& columns_;
  const std::map<std::string, std::string>& plans_;
  std::set<std::string> used_;
  std::vector<std::pair<u32, const Encoding*>> roots_;
  Requests requests_;
};

u32 count_shared(const Request& request) {
  u32 count = request.encoding != nullptr && request.encoding->name == "shared" ? 1 : 0;
  for (const Request& child : request.children) count += count_shared(child);
  return count;
}

// Strings may have a dictionary and a vocabulary.
u32 count_table_users(const Field& field, const Requests& requests) {
  const auto request = requests.find(&field);
  u32 count = family_of_values(field) == Family::strings ? 2 : 0;
  if (request != requests.end()) count += count_shared(request->second);
  for (const Field& child : field.children) count += count_table_users(child, requests);
  return count;
}

}  // namespace

Requests resolve_plans(const Field& schema, const std::map<std::string, std::string>& plans) {
  return Resolver(schema, plans).resolve();
}

std::vector<PlannedColumn> columns_to_plan(const Field& schema, const Requests& requests) {
  std::vector<PlannedColumn> columns;
  columns.reserve(schema.children.size());
  for (const Field& column : schema.children)
    columns.push_back({requests.at(&column), family_of_values(column).value_or(Family::numbers),
                       count_table_users(column, requests)});
  return columns;
}

}  // namespace zipflow::detail
