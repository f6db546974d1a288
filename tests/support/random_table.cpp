#include "support/random_table.hpp"

#include <numeric>

#include "format/schema.hpp"
#include "support/samples.hpp"

namespace zipflow::testing {
namespace {

constexpr const char* index_formats[] = {"c", "C", "s", "S", "i", "I", "l", "L"};
constexpr const char* leaf_formats[] = {
    "n",   "b",    "b",   "c",       "C",        "s",         "S",      "i",      "I",         "l",
    "L",   "e",    "f",   "g",       "u",        "U",         "z",      "vu",     "vz",        "w:0",
    "w:3", "w:20", "tdD", "tsu:UTC", "d:9,2,32", "d:18,3,64", "d:15,2", "d:38,9", "d:50,0,256"};
constexpr const char* nested_formats[] = {"+l", "+L", "+m", "+s", "+s", "+w:0", "+w:2"};
// Several batches' dictionaries together still fit the narrowest indices.
constexpr u64 most_dictionary_entries = 20;

Values random_values(Random& random, u64 rows, u32 bits) {
  const NumberPattern& pattern = random.pick(number_patterns());
  return pattern.values(rows, bits, random.next());
}

Data random_numbers(Random& random, const Data& type, u64 rows) {
  const Type parsed = parse_type(type.format);
  Values values = random_values(random, rows, parsed.width >= 8 ? 64 : 32);
  if (parsed.width > 8 && parsed.precision <= 18) {
    for (u64& value : values) value = static_cast<i64>(value) % 1'000'000'000'000'000;
  } else if (parsed.width > 8 && random.one_in(3)) {
    return {
        type.name, type.format, rows, {{}, block_of(random_values(random, rows * parsed.width / 8, 64), 8)}};
  }
  return numbers(type.name, type.format, values);
}

Data random_strings(Random& random, const Data& type, u64 rows) {
  const Type parsed = parse_type(type.format);
  const TextPattern& pattern = random.pick(text_patterns());
  Texts texts = pattern.texts(rows, random.next());
  if (parsed.layout == Layout::fixed_binary) {
    for (std::string& text : texts) text.resize(parsed.width);
  }
  return strings(type.name, type.format, texts);
}

Data random_indices(Random& random, const Data& type, const Values& valid) {
  const bool all_null = std::ranges::count(valid, 1) == 0;
  const u64 entries = all_null && random.one_in(2) ? 0 : 1 + random.below(most_dictionary_entries);
  Values indices = random_values(random, valid.size(), 64);
  for (std::size_t row = 0; row < valid.size(); ++row) {
    if (valid[row] != 0) indices[row] %= entries;
  }
  return with_dictionary(numbers(type.name, type.format, indices),
                         random_array(random, type.dictionary[0], entries));
}

Data random_list(Random& random, const Data& type, u64 rows) {
  Values lengths = random_values(random, rows, 32);
  const u64 limit = 1 + random.below(4);
  for (u64& length : lengths) length %= limit;
  if (rows > 0 && random.one_in(8)) lengths[random.below(rows)] = 2 * tile_size + 1;
  const u64 items = std::accumulate(lengths.begin(), lengths.end(), u64{0});
  return list(type.name, type.format, lengths, random_array(random, type.children[0], items));
}

Data random_entries(Random& random, const Data& type, const Values& valid) {
  const u64 rows = valid.size();
  const Type parsed = parse_type(type.format);
  if (!type.dictionary.empty()) return random_indices(random, type, valid);
  if (parsed.layout == Layout::null) return {type.name, type.format, rows};
  if (parsed.layout == Layout::list) return random_list(random, type, rows);
  if (parsed.layout == Layout::boolean || parsed.layout == Layout::number)
    return random_numbers(random, type, rows);
  if (!type.format.starts_with('+')) return random_strings(random, type, rows);
  Data data{type.name, type.format, rows, {{}}};
  const u64 each = parsed.layout == Layout::fixed_list ? parsed.width : 1;
  for (const Data& child : type.children) data.children.push_back(random_array(random, child, rows * each));
  return data;
}

std::string random_plan(Random& random, Family family, u32 depth) {
  if (depth == 0) return family == Family::numbers && !random.one_in(4) ? "bitpack" : "auto";
  const Encoding* encoding = nullptr;
  while (encoding == nullptr || encoding->family != family || stores_one_value(*encoding)) {
    encoding = &random.pick(standalone_encodings());
  }
  std::string children;
  for (const Child& child : encoding->children) {
    const u32 child_depth = random.below(depth);
    children += fmt::format("{}{}={}", children.empty() ? "" : ", ", child.name,
                            random_plan(random, child.family(), child_depth));
  }
  return fmt::format("{}({})", encoding->name, children);
}

}  // namespace

Data random_type(Random& random, const std::string& name, u32 depth) {
  if (depth == 0 || random.one_in(2)) return {name, random.pick(leaf_formats)};
  if (random.one_in(4)) {
    Data indices{name, random.pick(index_formats)};
    return with_dictionary(indices, random_type(random, "", depth - 1));
  }
  Data type{name, random.pick(nested_formats)};
  if (type.format == "+m") {
    Data entries = structure("entries", 0, {{"key", "u"}, random_type(random, "value", depth - 1)});
    entries.flags = entries.children[0].flags = 0;
    type.children.push_back(entries);
    return type;
  }
  for (u64 left = type.format == "+s" ? random.below(4) : 1; left > 0; --left) {
    type.children.push_back(random_type(random, fmt::format("f{}", left), depth - 1));
  }
  return type;
}

Data random_array(Random& random, const Data& type, u64 rows) {
  constexpr u64 null_percents[] = {1, 50, 95, 100};
  const u64 skipped = random.one_in(2) ? 0 : random.below(20);
  const bool nullable = type.flags != 0 && type.format != "n" && random.one_in(2);
  const u64 percent = nullable ? random.pick(null_percents) : 0;
  const Values valid = values_of(
      skipped + rows, [&](u64, u64 noise) { return noise % 100 < percent ? 0 : 1; }, random.next());
  Data data = random_entries(random, type, valid);
  data.flags = type.flags;
  if (nullable) data = with_nulls(std::move(data), valid);
  return slice(std::move(data), skipped, rows);
}

// A plan passes down to the fields below it, so each number or string names its own.
void add_random_plans(Random& random, const Data& type, const std::string& path,
                      std::map<std::string, std::string>& plans) {
  for (const Data& child : type.children) add_random_plans(random, child, path + "." + child.name, plans);
  if (type.format.starts_with('+') || type.format == "n") return;
  const Layout layout = parse_type(type.format).layout;
  const bool is_number = layout == Layout::number || layout == Layout::boolean;
  plans[path] = random_plan(random, is_number ? Family::numbers : Family::strings, random.below(5));
}

}  // namespace zipflow::testing
