#include "support/samples.hpp"

namespace zipflow::testing {
namespace {

const Texts simplest_of_family{"bitpack", "lengths(bitpack)", "plain(lengths(bitpack))"};

// `inner` goes in the first slot that is decoded in the same kernel, and the simplest plans in the others.
std::string plan_around(const Encoding& encoding, std::string inner) {
  std::string text(encoding.name);
  for (const Child& child : encoding.children) {
    text += &child == encoding.children.data() ? "(" : ", ";
    const bool takes_inner = !inner.empty() && child.tiling != Child::table;
    text += takes_inner ? std::exchange(inner, "") : simplest_of_family[static_cast<int>(child.family())];
  }
  return encoding.children.empty() ? text : text + ")";
}

// Each encoding of numbers that has children is in one of these.
Texts chained_plans() {
  constexpr std::size_t most_links = 10;
  Texts chains;
  std::size_t links = 0;
  for (const Encoding& encoding : standalone_encodings()) {
    if (encoding.family != Family::numbers || encoding.children.empty()) continue;
    if (links++ % most_links == 0) chains.emplace_back();
    chains.back() = plan_around(encoding, chains.back());
  }
  return chains;
}

}  // namespace

void Sample::add(Data column, const std::string& plan) {
  options.plans[column.name] = plan;
  table.length = column.length;
  table.children.push_back(std::move(column));
}

std::string simplest_plan(const Encoding& encoding) {
  const std::string plan = plan_around(encoding, "");
  return encoding.family == Family::offsets ? "plain(" + plan + ")" : plan;
}

bool stores_one_value(const Encoding& encoding) { return encoding.buffers == 0 && encoding.children.empty(); }

void add_each_encoding(Sample& sample, const NumberPattern& pattern, u64 rows) {
  for (const u32 bits : {32, 64}) {
    const Values values = pattern.values(rows, bits);
    const Values repeated(rows, rows == 0 ? 0 : values[0]);
    const char* format = bits == 32 ? (pattern.floating ? "f" : "i") : (pattern.floating ? "g" : "L");
    for (const Encoding& encoding : standalone_encodings()) {
      if (encoding.family != Family::numbers) continue;
      const std::string name = fmt::format("{} of {}, {} bits", encoding.name, pattern.name, bits);
      sample.add(numbers(name, format, stores_one_value(encoding) ? repeated : values),
                 simplest_plan(encoding));
    }
  }
}

void add_each_encoding(Sample& sample, const TextPattern& pattern, u64 rows, const std::string& format) {
  const Texts texts = pattern.texts(rows);
  for (const Encoding& encoding : standalone_encodings()) {
    if (encoding.family == Family::numbers) continue;
    const std::string name = fmt::format("{} of {}, as {}", encoding.name, pattern.name, format);
    sample.add(strings(name, format, texts), simplest_plan(encoding));
  }
}

Sample nested_encodings(u64 rows) {
  Sample sample;
  for (const std::string& plan : chained_plans()) {
    sample.add(numbers(plan, "g", number_pattern("odd floats").values(rows, 64)), plan);
  }
  add_each_encoding(sample, text_pattern("long among short"), rows);
  // The longest strings that get slots, which take the most shared memory.
  const Texts wide =
      texts_of(rows, [](u64, u64 noise) { return noise_bytes(31 - noise % 8 / 7 * 20, noise % 5); });
  sample.add(strings("wide slots", "z", wide), "dict(plain(lengths(bitpack)), bitpack)");
  sample.add(numbers("bits", "b", number_pattern("noise").values(rows, 32)), "bitpack");
  return sample;
}

Sample every_layout(u64 rows) {
  const auto noise = [](u64 count, u64 seed) { return number_pattern("noise").values(count, 64, seed); };
  const auto below = [&](u64 limit) {
    return values_of(rows, [=](u64, u64 value) { return value % limit; });
  };
  const std::string& plain_text = simplest_of_family.back();

  Sample sample;
  for (const char* format : {"b", "c", "S", "i", "l", "d:9,2,32", "d:38,2", "d:76,2,256"}) {
    sample.add(numbers(fmt::format("number {}", format), format, noise(rows, 1)), "bitpack");
  }
  for (const char* format : {"C", "s"}) {
    sample.add(numbers(fmt::format("plain {}", format), format, noise(rows, 2)), "plain");
  }
  sample.add({"two words", "d:38,0", rows, {{}, block_of(noise(2 * rows, 3), 8)}}, "bitpack");
  sample.add({"four words", "d:76,0,256", rows, {{}, block_of(noise(4 * rows, 4), 8)}}, "bitpack");
  for (const char* format : {"u", "U", "vu"}) {
    sample.add(strings(fmt::format("text {}", format), format, text_pattern("sentences").texts(rows)),
               plain_text);
  }
  const Texts fixed = texts_of(rows, [](u64, u64 value) { return noise_bytes(5, value); });
  sample.add(strings("fixed", "w:5", fixed), plain_text);
  sample.add({"null", "n", rows});
  sample.add(with_nulls(numbers("nullable", "i", noise(rows, 5)), noise(rows, 6)), "bitpack");
  const Data words = strings("", "u", {"north", "", "south by south-west"});
  sample.add(with_dictionary(numbers("category", "c", below(words.length)), words), "bitpack");
  sample.add(list("list", "+l", below(4), numbers("item", "i", noise(3 * rows, 7))), "bitpack");
  sample.add({"triples", "+w:3", rows, {{}}, {numbers("item", "b", noise(3 * rows, 8))}}, "bitpack");
  sample.add(structure("struct", rows, {numbers("field", "l", noise(rows, 9))}), "bitpack");
  return sample;
}

}  // namespace zipflow::testing
