#include "runtime/selection.hpp"

#include <numeric>
#include <unordered_map>

#include "base/error.hpp"

namespace zipflow::detail {
namespace {

constexpr int decimal64_digits = 18;
constexpr i64 decimal64_limit = 1'000'000'000'000'000'000;

using Arrays = std::vector<const ArrayPlan*>;

std::vector<u32> first_indices(std::size_t count) {
  std::vector<u32> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

std::vector<u32> find_columns(const std::vector<Field>& columns, const std::vector<std::string>& names) {
  std::unordered_multimap<std::string_view, u32> by_name;
  for (u32 i = 0; i < columns.size(); ++i) by_name.emplace(columns[i].name, i);
  std::vector<u32> indices;
  for (const std::string& name : names) {
    const std::size_t matches = by_name.count(name);
    if (matches == 0)
      fail(ErrorCode::invalid_argument, "unknown column {}; the columns are {}", in_quotes(name),
           list_of_names(columns));
    if (matches > 1) fail(ErrorCode::invalid_argument, "{} columns are named {}", matches, in_quotes(name));
    indices.push_back(by_name.find(name)->second);
  }
  return indices;
}

bool fits_decimal64(const ArrayPlan& array, const Type& type) {
  if (array.values.empty()) return type.precision <= decimal64_digits;  // of another format
  if (array.values.size() != 1) return false;
  if (type.precision <= decimal64_digits || array.nulls == array.length) return true;
  return array.bounds && static_cast<i64>(array.bounds->min) > -decimal64_limit &&
         static_cast<i64>(array.bounds->max) < decimal64_limit;
}

// Judged on the whole table, so that the type does not depend on which row groups are loaded.
void narrow_decimals(Field& field, const Arrays& arrays, const Footer& footer) {
  const Type type = field.type;
  if (type.layout == Layout::number && type.width > sizeof(u64) &&
      std::ranges::all_of(arrays, [&](const ArrayPlan* array) { return fits_decimal64(*array, type); })) {
    field.set_format(fmt::format("d:{},{},64", std::min(type.precision, decimal64_digits), type.scale));
  }
  for (std::size_t i = 0; i < field.children.size(); ++i) {
    Arrays children;
    for (const ArrayPlan* array : arrays) children.push_back(&array->children[i]);
    narrow_decimals(field.children[i], children, footer);
  }
  // Another format's dictionaries are not in the footer, and hold no decimals.
  if (footer.dictionaries.empty()) return;
  for (Field& values : field.dictionary)
    narrow_decimals(values, {&footer.dictionaries[field.dictionary_index].array}, footer);
}

void replace_views(Field& field) {
  if (field.type.layout == Layout::view) field.set_format(field.format.substr(1));
  for (Field& child : field.children) replace_views(child);
  for (Field& values : field.dictionary) replace_views(values);
}

}  // namespace

std::string list_of_names(const std::vector<Field>& columns) {
  constexpr std::size_t most_listed = 20;
  std::string names = columns.empty() ? "none" : "";
  for (std::size_t i = 0; i < std::min(columns.size(), most_listed); ++i)
    names += (i == 0 ? "" : ", ") + printable(columns[i].name);
  return columns.size() > most_listed ? names + ", ..." : names;
}

Selection select(const Footer& footer, const LoadOptions& options) {
  const Field& table = footer.schema;
  Selection selection{{table.name, table.format, table.metadata, table.flags, {}, {}, table.type}};
  selection.columns =
      options.columns ? find_columns(table.children, *options.columns) : first_indices(table.children.size());
  for (const u32 column : selection.columns) {
    Field& field = selection.schema.children.emplace_back(table.children[column]);
    if (options.views_as_offsets) replace_views(field);
    if (!options.narrow_decimals) continue;
    Arrays arrays;
    for (const RowGroup& group : footer.row_groups) arrays.push_back(&group.columns[column].array);
    narrow_decimals(field, arrays, footer);
  }

  if (!options.row_groups) selection.row_groups = first_indices(footer.row_groups.size());
  for (const std::size_t group : options.row_groups.value_or(std::vector<std::size_t>())) {
    if (group >= footer.row_groups.size()) {
      fail(ErrorCode::invalid_argument, "there is no row group {}; the table has {}", group,
           footer.row_groups.size());
    }
    selection.row_groups.push_back(group);
  }
  return selection;
}

}  // namespace zipflow::detail
