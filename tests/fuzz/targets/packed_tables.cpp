// .zf files, whose checksums are made right first. The seeds of "container" are mostly footer, and those of
// "encodings" mostly buffers.
#include "fuzz/target.hpp"
#include "support/forgery.hpp"
#include "support/related.hpp"

namespace zipflow::testing::fuzz {
namespace {

Packed sealed_table(Input input) {
  Block file = with_footer_size_swapped<u64>(input, trailer_size);
  if (file.size() >= trailer_size) {
    u8* trailer = &file[file.size() - trailer_size];
    const u64 footer_size = load_at<u64>(trailer);
    if (footer_size <= file.size() - trailer_size)
      store_at(trailer + sizeof(u64), checksum({trailer - footer_size, trailer}));
  }
  Packed packed = to_packed(file);
  refusal_of([&] { packed = Forgery(packed).seal(); });
  return packed;
}

bool run_packed(Input input, Device device) { return read_table(sealed_table(input), device); }

Block seed_of(Sample sample) {
  sample.options.threads = 1;
  return with_footer_size_swapped<u64>(to_block(pack_sample(sample)), trailer_size);
}

// One for each column, so that an input is small and needs one kernel.
void add_columns(Inputs& seeds, const Sample& sample, u64 group_rows) {
  for (Data column : sample.table.children) {
    const std::string plan = sample.options.plans.at(std::exchange(column.name, "x"));
    Sample one;
    one.options.row_group_rows = group_rows;
    one.add(column, plan);
    seeds.push_back(seed_of(one));
  }
}

Sample each_encoding(const char* numbers, const char* texts, u64 rows) {
  Sample sample;
  add_each_encoding(sample, number_pattern(numbers), rows);
  add_each_encoding(sample, text_pattern(texts), rows);
  return sample;
}

Inputs container_seeds() {
  using namespace std::string_literals;
  Inputs seeds{seed_of(related_columns(12, 5)), seed_of(nested_relations(12))};
  Sample layouts = every_layout(9);
  layouts.table.children[0].metadata = "\1\0\0\0\4\0\0\0unit\1\0\0\0K"s;
  add_columns(seeds, layouts, 6);
  add_columns(seeds, each_encoding("prices", "words", 20), 20);
  return seeds;
}

Inputs encodings_seeds() {
  constexpr u64 two_tiles = tile_size + 30;
  Inputs seeds{seed_of(related_columns(300, 100))};
  add_columns(seeds, each_encoding("outliers", "words", 150), 150);
  add_columns(seeds, each_encoding("runs", "mostly empty", two_tiles), two_tiles);
  return seeds;
}

}  // namespace

Target container_target() { return {"container", container_seeds, run_packed, false}; }
Target encodings_target() { return {"encodings", encodings_seeds, run_packed}; }

}  // namespace zipflow::testing::fuzz
