#include "scan/language/columns.hpp"

#include "runtime/selection.hpp"
#include "scan/language/conversions.hpp"

namespace zipflow::detail::scans {
namespace {

DataType flat_type(const Builder& builder, const Field& field) {
  DataType type = type_of(field);
  if (type.sort == Sort::nested) {
    fail_at(builder.at, ErrorCode::unsupported,
            "column {} is nested, so only a scan of a packed table with nothing but names can select it",
            in_quotes(field.name));
  }
  return type;
}

}  // namespace

Columns::Columns(const Field& table, std::function<bool(u32 column)> may_have_nulls)
    : schema(table), may_have_nulls_(std::move(may_have_nulls)) {
  for (u32 column = 0; column < table.children.size(); ++column)
    by_name_.emplace(lower_case(table.children[column].name), column);
}

std::optional<u32> Columns::look_up(const Syntax& name) const {
  const auto [first, end] = by_name_.equal_range(lower_case(name.text));
  for (const bool exactly : {true, false}) {
    const auto matches = [&](const auto& entry) {
      return !exactly || schema.children[entry.second].name == name.text;
    };
    const auto count = std::count_if(first, end, matches);
    if (count > 1) refuse(name.position, "{} columns are named {}", count, in_quotes(name.text));
    if (count == 1) return std::find_if(first, end, matches)->second;
  }
  return std::nullopt;
}

u32 Columns::find(const Syntax& name) const {
  if (name.column) return *name.column;
  if (const std::optional<u32> column = look_up(name)) return *column;
  refuse(name.position, "unknown column {}; the columns are {}", in_quotes(name.text),
         list_of_names(schema.children));
}

Term Columns::value(Builder& builder, u32 column) const {
  const Field& field = schema.children[column];
  const Field& values = field.has_dictionary() ? field.dictionary[0] : field;
  const DataType type = flat_type(builder, field);
  if (type.sort == Sort::null) return literal(Null());
  const Form form = type.is_floating()     ? Form::real
                    : values.format == "L" ? Form::wide
                                           : stored_form(values.type);
  if (values.format != "tdm") return builder.read({column, form}, type, may_have_nulls_(column));
  return day_of(builder, builder.read({column, form}, timestamp_type(3), may_have_nulls_(column)), "");
}

Term Columns::stored(Builder& builder, u32 column) const {
  const Field& field = schema.children[column];
  const DataType type = flat_type(builder, field);
  if (field.type.layout == Layout::null) return literal(Null());
  const bool differs = field.has_dictionary() || type.is_floating() || field.format == "L";
  return builder.read({column, stored_form(field.type), differs}, type, may_have_nulls_(column));
}

}  // namespace zipflow::detail::scans
