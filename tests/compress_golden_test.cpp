// Compressed buffers (.zfb, many end to end) and arrays (.zfa) in tests/golden were written by earlier
// releases and must decode for good, so they are only ever added. Never change the values that they hold.
//
// For a new method or filter, run DISABLED_WriteNewFiles with --gtest_also_run_disabled_tests, and rename
// them.
#include <fstream>

#include "support/compression.hpp"

namespace zipflow::testing {
namespace {

using GoldenCompressed = BackendTest;
// Not on a real GPU, whose tests need no source tree.
INSTANTIATE_TEST_SUITE_P(Cpu, GoldenCompressed, ::testing::Values(Backend::cpu));
INSTANTIATE_TEST_SUITE_P(Emulator, GoldenCompressed, ::testing::Values(Backend::emulator));

constexpr const char* compressed_golden_folder = ZIPFLOW_ROOT "/tests/golden";

std::vector<Block> golden_files_of(std::string_view extension) {
  std::vector<Block> files;
  for (const auto& entry : std::filesystem::directory_iterator(compressed_golden_folder)) {
    if (entry.path().extension() != extension) continue;
    std::ifstream file(entry.path(), std::ios::binary);
    files.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }
  return files;
}

Data golden_array() {
  constexpr u64 rows = 30;
  const Values counting = values_of(2 * rows, [](u64 row, u64) { return row; });
  const Values thirds = values_of(rows, [](u64 row, u64) { return row % 3; });
  const Texts texts = texts_of(rows, [](u64 row, u64) { return std::string(row % 4 * 5, 'a' + row % 26); });
  return slice(table_of({with_nulls(strings("text", "u", texts), thirds),
                         strings("view", "vu", texts),
                         numbers("flag", "b", thirds),
                         with_dictionary(numbers("code", "c", thirds), strings("", "U", {"x", "", "yz"})),
                         list("list", "+l", thirds, numbers("item", "l", counting)),
                         {"pair", "+w:2", rows, {{}}, {numbers("item", "s", counting)}},
                         {"null", "n", rows}}),
               11, 17);
}

// The CPU never ends with a bin as wide as the word for these values.
std::string_view gpu_trait_of(const Block& frame) {
  const frames::Record record = record_in(frame);
  if (record.factor > 1 && record.patches != 0) return "factor";
  if (record.recipe.method != frames::Method::binned) return "";
  const u32 elements =
      frames::bytes_in_segment(load_at<frames::Header>(frame.data()).raw, 0) / record.recipe.width;
  const frames::PlanTables tables(record.recipe, record.tables, tile_count(elements), record.bins);
  const u8* widths = &frame[tables.bin_widths];
  if (widths[record.bins - 1] < 32) return "";
  return widths[record.bins - 2] == 0 ? "listed bins" : "four bins";
}

TEST_P(GoldenCompressed, BuffersDecodeAndUseEveryMethodAndFilter) {
  std::set<std::pair<frames::Method, u8>> used;
  std::set<std::string_view> traits;
  for (const Block& file : golden_files_of(".zfb")) {
    for (auto next = file.begin(); next != file.end();) {
      const Block frame(next, next + load_at<frames::Header>(&*next).size);
      next += static_cast<i64>(frame.size());
      const frames::Recipe recipe = record_in(frame).recipe;
      const Block raw = decompressed_on(device(), frame);
      EXPECT_TRUE(raw == shrinkable_bytes(raw.size(), recipe.width)) << next - file.begin();
      used.emplace(recipe.method, recipe.filters);
      traits.insert(gpu_trait_of(frame));
    }
  }
  EXPECT_EQ(traits, (std::set<std::string_view>{"", "factor", "four bins", "listed bins"}));
  EXPECT_TRUE(used.contains({frames::Method::plain, 0}));
  for (const frames::Recipe recipe : recipes_of_width(1))
    EXPECT_TRUE(used.contains({recipe.method, recipe.filters}));
}

TEST_P(GoldenCompressed, ArraysDecode) {
  const std::vector<Block> files = golden_files_of(".zfa");
  EXPECT_FALSE(files.empty());
  for (const Block& file : files) {
    const Data data = decompressed_array_on(device(), file);
    EXPECT_EQ(schema_text(data), schema_text(golden_array()));
    EXPECT_TRUE(has_rows(data, {golden_array()}));
  }
}

TEST(GoldenCompressedFiles, DISABLED_WriteNewFiles) {
  const auto write = [](const char* name, const std::vector<Block>& parts) {
    std::ofstream file(std::filesystem::path(compressed_golden_folder) / name, std::ios::binary);
    for (const Block& part : parts)
      file.write(reinterpret_cast<const char*>(part.data()), static_cast<i64>(part.size()));
    EXPECT_TRUE(file.flush());
  };
  using enum frames::Method;
  std::vector<Block> buffers;
  const auto add = [&](u64 size, frames::Recipe recipe) {
    buffers.push_back(frame_with_recipe(shrinkable_bytes(size, recipe.width), recipe));
  };
  add(45, {1, plain});
  add(8300, {1, entropy});  // its second stream is too short to code
  add(frames::segment_bytes + 9001, {8, packed, frames::runs_filter});
  for (const u8 width : {2, 8}) {
    for (const frames::Recipe recipe : recipes_of_width(width)) add(2296 * width + 3, recipe);
  }
  const FakeCard card;
  for (const u32 width : {1, 2, 4, 8})
    buffers.push_back(compressed_on(Device::cuda(), shrinkable_bytes(5000 * width + 3, width), width));
  for (const u8 width : {4, 8}) {
    const frames::Choice choices[] = {
        {{width, binned}, {{{0, 0}, {0, 1}, {0, 2}}}},
        {{width, binned, frames::runs_filter}, {{{0, 1}, {0, 2}, {0, 31}}}},
        {{width, binned}, {.listed = 4}, {0, 1, 2, 3}},
        {{width, patched, frames::runs_filter}, {{{0, 1}}, {3, 0xaaaaaaaaaaaaaaab}}}};
    for (const frames::Choice& choice : choices)
      buffers.push_back(frame_with_choice(Device::cuda(), shrinkable_bytes(2296 * width + 3, width), choice));
  }
  write("new.zfb", buffers);
  write("new.zfa", {compressed_array_on(Device::cpu(), golden_array())});
}

}  // namespace
}  // namespace zipflow::testing
