// The table's Arrow schema, kept as the C Data interface spells it, with the layout that each format implies.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "zipflow/arrow_c.h"

namespace zipflow::detail {

inline constexpr u32 max_nesting = 64;
// Below the root: columns, and the fields within them.
inline constexpr u64 max_fields = 1'000'000;

enum class Layout { null, boolean, number, fixed_binary, binary, view, list, fixed_list, structure };

enum class NumberClass { signed_integer, unsigned_integer, floating, decimal };

struct Type {
  Layout layout = Layout::null;
  // Bytes of a number, an offset or a fixed-size binary value; items of a fixed-size list.
  u32 width = 0;
  NumberClass number = NumberClass::signed_integer;
  int precision = 0;
  int scale = 0;

  // What its own values are packed as. Other types have at most offsets.
  bool holds_words() const { return layout == Layout::boolean || layout == Layout::number; }
  bool holds_strings() const {
    return layout == Layout::binary || layout == Layout::view || layout == Layout::fixed_binary;
  }
};

// Throws `unsupported` for types that cannot be packed.
Type parse_type(std::string_view format);

struct Field {
  std::string name;
  std::string format;
  std::string metadata;  // in the interface's binary form; empty if there is none
  i64 flags = 0;
  std::vector<Field> children;
  std::vector<Field> dictionary;  // the values' field, if this one holds indices

  Type type;
  u32 dictionary_index = 0;  // into the table's dictionaries

  bool has_dictionary() const { return !dictionary.empty(); }
  // That its indices can number.
  u64 most_entries() const {
    return u64{1} << std::min(32U, 8 * type.width - (type.number == NumberClass::signed_integer ? 1 : 0));
  }
  void set_format(std::string text);
  // Makes a type with 32-bit offsets its large one. False for a map, which has none.
  bool widen_offsets();
};

// Errors name the column.
template <class Action>
decltype(auto) in_column(std::string_view name, Action&& action) {
  return at_place([&] { return "column " + in_quotes(name); }, action);
}

// Null unless the root of an array is a struct of columns.
inline const Field* column_of(const Field& root, std::size_t child) {
  return root.type.layout == Layout::structure ? &root.children[child] : nullptr;
}

template <class Action>
decltype(auto) in_column_if(const Field* column, const Action& action) {
  return column != nullptr ? in_column(column->name, action) : action();
}

// Checks every field of a schema whose root is a struct, and fills in types and dictionary indices.
void finish_schema(Field& root);
// The same for a single array, of any type.
void finish_array_schema(Field& root);
// The dictionaries' value fields, by index. A dictionary comes after those within its values.
std::vector<const Field*> dictionary_fields(const Field& root);

Field import_schema(const ArrowSchema& schema);
Field import_array_schema(const ArrowSchema& schema);
void export_schema(const Field& field, ArrowSchema* out);

}  // namespace zipflow::detail
