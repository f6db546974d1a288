#include "writer/read_sets.hpp"

#include <set>
#include <unordered_map>

namespace zipflow::detail {
namespace {

void add_with_sources(u32 column, const Field& schema, const Requests& requests, std::set<u32>& columns) {
  if (!columns.insert(column).second) return;
  for (const Reference reference : references_in(requests.at(&schema.children[column])))
    add_with_sources(reference.column, schema, requests, columns);
}

}  // namespace

Reads resolve_reads(const Field& schema, const Requests& requests,
                    const std::vector<std::vector<std::string>>& sets) {
  std::unordered_multimap<std::string_view, u32> by_name;
  for (u32 column = 0; column < schema.children.size(); ++column)
    by_name.emplace(schema.children[column].name, column);

  Reads reads;
  for (const std::vector<std::string>& names : sets) {
    std::set<u32> columns;
    for (const std::string& name : names) {
      const std::size_t matches = by_name.count(name);
      if (matches == 0)
        fail(ErrorCode::invalid_argument, "a set to read together names the unknown column {}",
             in_quotes(name));
      if (matches > 1)
        fail(ErrorCode::invalid_argument, "a set to read together names {}, and {} columns have that name",
             in_quotes(name), matches);
      add_with_sources(by_name.find(name)->second, schema, requests, columns);
    }
    if (!columns.empty()) ++reads[{columns.begin(), columns.end()}];
  }
  return reads;
}

}  // namespace zipflow::detail
