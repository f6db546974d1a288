#include "format/schema.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <memory>

#include "base/error.hpp"

namespace zipflow::detail {
namespace {

using enum NumberClass;

struct NamedType {
  std::string_view format;  // one that ends in a colon is a prefix
  Type type;
};

constexpr Type number(u32 width, NumberClass kind = signed_integer) { return {Layout::number, width, kind}; }

constexpr NamedType named_types[] = {{"n", {Layout::null}},      {"b", {Layout::boolean}},
                                     {"c", number(1)},           {"C", number(1, unsigned_integer)},
                                     {"s", number(2)},           {"S", number(2, unsigned_integer)},
                                     {"i", number(4)},           {"I", number(4, unsigned_integer)},
                                     {"l", number(8)},           {"L", number(8, unsigned_integer)},
                                     {"e", number(2, floating)}, {"f", number(4, floating)},
                                     {"g", number(8, floating)}, {"tdD", number(4)},
                                     {"tdm", number(8)},         {"tts", number(4)},
                                     {"ttm", number(4)},         {"ttu", number(8)},
                                     {"ttn", number(8)},         {"tss:", number(8)},
                                     {"tsm:", number(8)},        {"tsu:", number(8)},
                                     {"tsn:", number(8)},        {"tDs", number(8)},
                                     {"tDm", number(8)},         {"tDu", number(8)},
                                     {"tDn", number(8)},         {"z", {Layout::binary, 4}},
                                     {"u", {Layout::binary, 4}}, {"Z", {Layout::binary, 8}},
                                     {"U", {Layout::binary, 8}}, {"vz", {Layout::view}},
                                     {"vu", {Layout::view}},     {"+l", {Layout::list, 4}},
                                     {"+L", {Layout::list, 8}},  {"+m", {Layout::list, 4}},
                                     {"+s", {Layout::structure}}};

// Empty unless `format` is `prefix` and then integers between commas.
std::vector<int> integers_after(std::string_view prefix, std::string_view format) {
  if (!format.starts_with(prefix)) return {};
  std::vector<int> values;
  const char* end = format.data() + format.size();
  for (const char* next = format.data() + prefix.size();;) {
    const auto [stop, error] = std::from_chars(next, end, values.emplace_back());
    if (error != std::errc() || (stop != end && *stop != ',')) return {};
    if (stop == end) return values;
    next = stop + 1;
  }
}

[[noreturn]] void refuse_type(std::string_view format) {
  constexpr std::pair<std::string_view, std::string_view> families[] = {
      {"+u", "union"}, {"+r", "run-end encoded"}, {"+v", "list view"}, {"ti", "interval"}};
  for (const auto& [prefix, name] : families) {
    if (format.starts_with(prefix)) fail(ErrorCode::unsupported, "{} types are not supported", name);
  }
  fail(ErrorCode::unsupported, "the Arrow type {} is not supported", in_quotes(format));
}

void require_valid(bool holds, const char* cause) {
  if (!holds) fail(ErrorCode::invalid_argument, "invalid schema: {}", cause);
}

// Metadata is a count of pairs, then each key and value with its length.
std::size_t metadata_size(const char* metadata, std::size_t limit) {
  std::size_t size = 0;
  const auto next_count = [&] {
    require_valid(size <= limit && limit - size >= sizeof(i32), "metadata is cut short");
    const auto count = load_at<i32>(metadata + size);
    require_valid(count >= 0, "metadata has a negative length");
    size += sizeof(i32);
    return static_cast<std::size_t>(count);
  };
  for (std::size_t strings = 2 * next_count(); strings > 0; --strings) {
    const std::size_t length = next_count();
    size += length;
  }
  return size;
}

void finish_field(Field& field, u32& dictionaries) {
  field.type = parse_type(field.format);
  const Layout layout = field.type.layout;
  const std::size_t children = layout == Layout::list || layout == Layout::fixed_list ? 1 : 0;
  require_valid(layout == Layout::structure || field.children.size() == children, "wrong number of children");
  if (field.format == "+m") {
    require_valid(field.children[0].format == "+s" && field.children[0].children.size() == 2,
                  "a map's entries are not pairs");
  }
  const std::string& metadata = field.metadata;
  require_valid(metadata.empty() || metadata_size(metadata.data(), metadata.size()) == metadata.size(),
                "metadata has the wrong length");

  for (Field& child : field.children) finish_field(child, dictionaries);
  if (!field.has_dictionary()) return;
  require_valid(field.format.size() == 1 && layout == Layout::number && field.type.number != floating,
                "dictionary indices are not integers");
  finish_field(field.dictionary[0], dictionaries);
  field.dictionary_index = dictionaries++;
}

void collect_dictionaries(const Field& field, std::vector<const Field*>& found) {
  for (const Field& child : field.children) collect_dictionaries(child, found);
  if (!field.has_dictionary()) return;
  collect_dictionaries(field.dictionary[0], found);
  found.push_back(field.dictionary.data());
}

// `fields` counts all that are known to lie below the root.
Field import_field(const ArrowSchema* schema, u32 depth, u64& fields) {
  require_valid(schema != nullptr && schema->format != nullptr, "a field is missing");
  if (depth > max_nesting) fail(ErrorCode::unsupported, "types nest more than {} deep", max_nesting);
  require_valid(schema->n_children >= 0, "wrong number of children");
  fields += static_cast<u64>(schema->n_children) + (schema->dictionary != nullptr ? 1 : 0);
  if (fields > max_fields)
    fail(ErrorCode::unsupported, "there are more than {} columns and nested fields", max_fields);
  Field field{schema->name == nullptr ? "" : schema->name, schema->format, "", schema->flags};
  if (schema->metadata != nullptr) {
    field.metadata.assign(schema->metadata,
                          metadata_size(schema->metadata, std::numeric_limits<std::size_t>::max()));
  }
  require_valid(schema->n_children == 0 || schema->children != nullptr, "a field is missing");
  for (i64 i = 0; i < schema->n_children; ++i) {
    const ArrowSchema* child = schema->children[i];
    const auto import_child = [&] { return import_field(child, depth + 1, fields); };
    const bool is_column = depth == 0 && child != nullptr && child->name != nullptr;
    field.children.push_back(is_column ? in_column(child->name, import_child) : import_child());
  }
  if (schema->dictionary != nullptr)
    field.dictionary.push_back(import_field(schema->dictionary, depth + 1, fields));
  return field;
}

struct ExportedSchema {
  std::string format;
  std::string name;
  std::string metadata;
  std::vector<ArrowSchema> nested;  // the children, then the dictionary
  std::vector<ArrowSchema*> children;

  ~ExportedSchema() {
    for (ArrowSchema& schema : nested) {
      if (schema.release != nullptr) schema.release(&schema);
    }
  }
};

}  // namespace

Type parse_type(std::string_view format) {
  for (const auto& [name, type] : named_types) {
    if (name.ends_with(':') ? format.starts_with(name) : format == name) return type;
  }
  for (const auto& [prefix, layout] : {std::pair{"w:", Layout::fixed_binary}, {"+w:", Layout::fixed_list}}) {
    const std::vector<int> size = integers_after(prefix, format);
    if (size.size() == 1 && size[0] >= 0) return {layout, static_cast<u32>(size[0])};
  }
  std::vector<int> digits = integers_after("d:", format);
  if (digits.size() == 2) digits.push_back(128);
  if (digits.size() == 3 && (digits[2] == 32 || digits[2] == 64 || digits[2] == 128 || digits[2] == 256)) {
    return {Layout::number, static_cast<u32>(digits[2] / 8), decimal, digits[0], digits[1]};
  }
  refuse_type(format);
}

void Field::set_format(std::string text) {
  type = parse_type(text);
  format = std::move(text);
}

bool Field::widen_offsets() {
  if (format == "+m") return false;
  set_format(format == "+l" ? "+L" : format == "u" ? "U" : "Z");
  return true;
}

void finish_schema(Field& root) {
  require_valid(root.format == "+s" && !root.has_dictionary(), "a table must be a struct of columns");
  u32 dictionaries = 0;
  Field bare{"", root.format, root.metadata};
  finish_field(bare, dictionaries);
  root.type = bare.type;
  for (Field& column : root.children) {
    in_column(column.name, [&] { finish_field(column, dictionaries); });
  }
}

void finish_array_schema(Field& root) {
  if (root.format == "+s") return finish_schema(root);
  u32 dictionaries = 0;
  finish_field(root, dictionaries);
}

std::vector<const Field*> dictionary_fields(const Field& root) {
  std::vector<const Field*> found;
  collect_dictionaries(root, found);
  return found;
}

Field import_schema(const ArrowSchema& schema) {
  u64 fields = 0;
  Field root = import_field(&schema, 0, fields);
  finish_schema(root);
  return root;
}

Field import_array_schema(const ArrowSchema& schema) {
  u64 fields = 0;
  Field root = import_field(&schema, 0, fields);
  finish_array_schema(root);
  return root;
}

void export_schema(const Field& field, ArrowSchema* out) {
  auto owner = std::make_unique<ExportedSchema>();
  owner->format = field.format;
  owner->name = field.name;
  owner->metadata = field.metadata;
  owner->nested.resize(field.children.size() + field.dictionary.size());
  for (std::size_t i = 0; i < field.children.size(); ++i) {
    export_schema(field.children[i], owner->children.emplace_back(&owner->nested[i]));
  }
  if (field.has_dictionary()) export_schema(field.dictionary[0], &owner->nested.back());

  *out = {.format = owner->format.c_str(),
          .name = owner->name.c_str(),
          .metadata = owner->metadata.empty() ? nullptr : owner->metadata.data(),
          .flags = field.flags,
          .n_children = static_cast<i64>(field.children.size()),
          .children = owner->children.data(),
          .dictionary = field.has_dictionary() ? &owner->nested.back() : nullptr,
          .release = [](ArrowSchema* schema) {
            delete static_cast<ExportedSchema*>(schema->private_data);
            schema->release = nullptr;
          }};
  out->private_data = owner.release();
}

}  // namespace zipflow::detail
