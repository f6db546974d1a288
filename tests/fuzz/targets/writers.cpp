// Whatever `pack`, `compress` and the byte codecs are given must come back exactly. An input is some settings
// and then recipes.
#include "codecs/byte_codec.hpp"
#include "fuzz/recipes.hpp"
#include "support/compression.hpp"

namespace zipflow::testing::fuzz {
namespace {

template <class Choices>
const auto& chosen(const Choices& choices, u64 setting) {
  return std::data(choices)[setting % std::size(choices)];
}

constexpr std::array<u32, 4> widths{1, 2, 4, 8};

Block bytes_from(Input recipe, u32 width, u64 cut) {
  Block bytes = block_of(values_from(recipe, most_output_bytes / width), width);
  bytes.resize(bytes.size() - std::min<u64>(cut, bytes.size()));
  return bytes;
}

bool run_compress(Input input, Device device) {
  Settings settings(input);
  const u32 width = chosen(widths, settings.take(1));
  const u64 switches = settings.take(1);
  const Block raw = bytes_from(settings.rest(), width, switches % 8);
  const Block compressed = compressed_on(device, raw, (switches & 8) != 0 ? 0 : width);
  require(decompressed_on(Device::cpu(), compressed) == raw, "the CPU gives the bytes back");
  require(device == Device::cpu() || decompressed_on(device, compressed) == raw, "the GPU gives them back");
  return true;
}

Inputs compress_seeds() {
  Inputs seeds;
  for (const Block& recipe : sample_recipes()) {
    for (std::size_t width = 0; width < widths.size(); ++width)
      seeds.push_back(concatenated({{static_cast<u8>(width), 0}, recipe}));
  }
  return seeds;
}

Block coded_on(Device device, decltype(encode_chunks) code, Codec codec, const Block& bytes, u64 room,
               u64 skew) {
  const PlacedBytes input(device, bytes, skew % 16);
  const PlacedBytes output(device, room, skew / 16);
  const ByteChunk chunk{input.span(), output.span()};
  const ChunkResults results = code(codec, {&chunk, 1}, {.device = device, .threads = 1});
  const ChunkResult& result = results.wait()[0];
  require(!result.error, "a sound chunk is coded");
  return PlacedBytes::read_from(device, output.span().first(result.size));
}

bool run_encode(Input input, Device device) {
  Settings settings(input);
  const Codec codec = chosen(all_byte_codecs(), settings.take(1)).id;
  const u32 width = chosen(widths, settings.take(1));
  const u64 skew = settings.take(1);
  const Block raw = bytes_from(settings.rest(), width, 0);
  const Block encoded = coded_on(device, encode_chunks, codec, raw, encoded_bound(codec, raw.size()), skew);
  const auto decodes_on = [&](Device on) {
    return coded_on(on, decode_chunks, codec, encoded, raw.size(), skew) == raw;
  };
  require(decodes_on(Device::cpu()), "the CPU gives the bytes back");
  require(device == Device::cpu() || decodes_on(device), "the GPU gives them back");
  return true;
}

Inputs encode_seeds() {
  Inputs seeds;
  const Inputs recipes = sample_recipes();
  for (u8 codec = 0; codec < all_byte_codecs().size(); ++codec) {
    for (const u8 shape : {0, 4}) seeds.push_back(concatenated({{codec, shape, 0}, recipes[shape]}));
  }
  return seeds;
}

// The first three are kinds of text.
constexpr std::array formats{"lines", "slices", "labels", "l", "L", "i",     "I",
                             "s",     "C",      "b",      "g", "f", "d:38,2"};
constexpr u64 kinds_of_text = 3;
enum Link : u8 { unrelated, sum, product, function, has_nulls };

Texts texts_from(const Values& values, std::string_view kind) {
  const Block bytes = block_of(values, 1);
  const std::string all(bytes.begin(), bytes.end());
  Texts texts;
  u64 start = 0;
  for (const u64 value : values) {
    const u64 end = std::min({all.find('\n', start), all.size(), start + UINT8_MAX});
    texts.push_back(kind == "lines"    ? all.substr(start, end - start)
                    : kind == "slices" ? all.substr(value / 32 % all.size(), value % 32)
                                       : fmt::format("Clerk#{:09}", value));
    start = (end + 1) % all.size();
  }
  return texts;
}

Texts plans_for(bool is_text) {
  Texts plans{"auto"};
  for (const Encoding& encoding : standalone_encodings()) {
    if ((encoding.family != Family::numbers) == is_text && !stores_one_value(encoding))
      plans.insert(plans.end(), {std::string(encoding.name), simplest_plan(encoding)});
  }
  return plans;
}

// A column is a byte each for its format, its plan, its link to the one before and the size of its recipe.
Values add_column(Sample& sample, Settings& settings, const Values& before) {
  const u64 format = settings.take(1) % formats.size();
  const bool is_text = format < kinds_of_text;
  const std::string plan = chosen(plans_for(is_text), settings.take(1));
  const u64 link = settings.take(1);
  Values own = values_from(settings.take_bytes(settings.take(1)), before.size());
  if (own.empty()) own.push_back(0);
  const Values values = values_of(before.size(), [&](u64 row, u64) {
    const u64 value = chosen(own, row);
    return std::array{value, before[row] + value, before[row] * value,
                      chosen(own, before[row])}[link % has_nulls];
  });
  const std::string name = fmt::format("c{}", sample.table.children.size());
  const Data column = is_text ? strings(name, "z", texts_from(values, formats[format]))
                              : numbers(name, formats[format], values);
  sample.add((link & has_nulls) != 0 ? with_nulls(column, before) : column, plan);
  if (plan == "auto") sample.options.plans.erase(name);  // or it would take no reference
  return values;
}

bool run_pack(Input input, Device) {
  constexpr u64 most_columns = 4;
  Settings settings(input);
  const u64 rows = settings.take(2) % (4 * tile_size);
  const u64 switches = settings.take(1);
  Sample sample{.options = {.threads = 1,
                            .row_group_rows = rows / (switches % 4 + 1) + 1,
                            .target = static_cast<zipflow::Target>(switches / 4 % 3)}};
  Values before = values_of(rows, [](u64, u64 noise) { return noise; });
  do {
    before = add_column(sample, settings, before);
  } while (!settings.is_used_up() && sample.table.children.size() < most_columns);
  Packed packed;
  if (refusal_of([&] { packed = pack_sample(sample); })) {
    require(!sample.options.plans.empty(), "only a forced plan is refused");
    return false;
  }
  require(has_rows(load_on_cpu(Table::open(packed), {.threads = 1}), {sample.table}));
  return true;
}

Inputs pack_seeds() {
  const Inputs recipes = sample_recipes();
  const auto column = [&](u64 format, u64 plan, u64 link, u64 recipe) {
    const Block& steps = chosen(recipes, recipe);
    return concatenated({block_of({format, plan, link, steps.size()}, 1), steps});
  };
  const Block table = concatenated({block_of({tile_size + 30}, 2), {0}});
  Inputs seeds;
  for (u64 format = 0; format < formats.size(); ++format) {
    seeds.push_back(concatenated({table, column(format, 0, format % 2 * has_nulls, format)}));
    seeds.push_back(concatenated({table, column(3, 0, unrelated, 4), column(format, 0, format % 3 + 1, 1)}));
  }
  for (const u64 format : {0, 3}) {
    for (u64 plan = 2; plan < plans_for(format < kinds_of_text).size(); plan += 2)
      seeds.push_back(concatenated({table, column(format, plan, unrelated, format)}));
  }
  return seeds;
}

}  // namespace

std::vector<Target> writer_targets() {
  return {{"pack", pack_seeds, run_pack, false},
          {"compress", compress_seeds, run_compress},
          {"encode", encode_seeds, run_encode}};
}

}  // namespace zipflow::testing::fuzz
