// The limits of docs/format.md. What the writer makes opens, and a small file that asks for much is refused
// before it costs anything. Below them, no work is done again for each row group.
#include "encodings/decoded_size.hpp"
#include "format/description.hpp"
#include "support/forgery.hpp"

namespace zipflow::testing {
namespace {

TEST(FileLimits, WriterAndReaderRefuseTooManyFields) {
  // The one that is too many lies within a column.
  ArrowSchema item{.format = "n"};
  std::vector<ArrowSchema*> items(max_fields, &item);
  ArrowSchema column{.format = "+s", .name = "x", .n_children = max_fields, .children = items.data()};
  std::array columns{&column};
  const ArrowSchema table{.format = "+s", .n_children = 1, .children = columns.data()};
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "column 'x': there are more than 1000000 columns",
                         [&] { import_schema(table); }));

  const auto footer_with = [](u64 fields) {
    DescriptionWriter footer;
    // Two fields with empty texts and no flags, each up to its count of children.
    for (const u64 number : Values{0, 0, 0, 0, 1, 0, 0, 0, 0, fields - 1}) footer.number(number);
    return std::move(footer.bytes());
  };
  EXPECT_TRUE(
      fails_with(ErrorCode::corrupt, "ends early", [&] { read_footer(footer_with(max_fields), 0, 0); }));
  EXPECT_TRUE(fails_with(ErrorCode::corrupt, "too many fields",
                         [&] { read_footer(footer_with(max_fields + 1), 0, 0); }));
}

void claim_rows(Forgery& file, u64 rows) {
  ArrayPlan& array = file.chunk(0).array;
  file.footer.row_groups[0].rows = array.length = rows;
  for (Plan& plan : array.values) plan.count = rows;
}

Packed packed_alone(const Data& column, const std::string& plan) {
  Sample sample;
  sample.add(column, plan);
  return pack_sample(sample);
}

TEST(FileLimits, AFileOpensUpToItsDecodedSizeAndNoFurther) {
  Forgery file(packed_alone(numbers("x", "l", {7, 7}), "constant"));
  claim_rows(file, free_decoded_bytes / sizeof(u64));
  const u64 most_rows = (free_decoded_bytes + max_expansion * file.seal().size()) / sizeof(u64);
  claim_rows(file, most_rows);
  EXPECT_EQ(open_packed(file.seal()).rows(), most_rows);
  claim_rows(file, most_rows + 1);
  EXPECT_TRUE(fails_with(ErrorCode::corrupt, "claims to decode to", [&] { open_packed(file.seal()); }));
}

TEST(FileLimits, EveryPlaceThatCanClaimValuesCounts) {
  const Data sevens = numbers("x", "l", {7, 7});
  const Data coded = with_dictionary(numbers("x", "c", {0, 0}), numbers("", "l", {7}));
  const auto inflate = [](ArrayPlan& array) { array.length = array.values[0].count = max_count; };
  const std::tuple<const char*, Packed, std::function<void(Forgery&)>> cases[] = {
      {"nulls", packed_alone({"x", "n", 2}, "auto"),
       [](Forgery& file) {
         claim_rows(file, max_count);
         file.chunk(0).array.nulls = max_count;
       }},
      {"row groups", packed_alone(sevens, "constant"),
       [](Forgery& file) {
         for (int group = 0; group < 100; ++group) {
           Chunk& chunk = file.footer.row_groups.emplace_back(RowGroup{mebibyte}).columns.emplace_back();
           chunk.array.length = mebibyte;
           chunk.array.values.push_back({file.nodes(0)[0]->encoding, Kind::word32, mebibyte, 0, {7}});
         }
       }},
      {"a plan's table", packed_alone(numbers("x", "c", {7, 7}), "dict(constant, constant)"),
       [](Forgery& file) {
         claim_rows(file, free_decoded_bytes);
         for (Plan* node : file.nodes(0)) node->count = free_decoded_bytes;
       }},
      {"a dictionary", packed_alone(coded, "auto"),
       [&](Forgery& file) { inflate(file.footer.dictionaries[0].array); }},
      {"a shared table", packed_alone(sevens, "dict(shared, constant)"), [&](Forgery& file) {
         inflate(file.footer.tables[0].chunk.array);
         file.nodes(0)[1]->count = max_count;
       }}};
  for (const auto& [place, packed, forge] : cases) {
    Forgery file(packed);
    forge(file);
    EXPECT_TRUE(fails_with(ErrorCode::corrupt, "claims to decode to", [&] { open_packed(file.seal()); }))
        << place;
  }
}

// Nulls take no memory, so this is quick.
TEST(FileLimits, TheWriterPadsATableThatPacksTooWell) {
  constexpr u64 rows = free_decoded_bytes + 16 * mebibyte;
  Sample sample;
  sample.add({"x", "n", rows});
  sample.options.row_group_rows = rows;
  const Table table = open_packed(pack_sample(sample));
  EXPECT_EQ(table.load({.device = Device::cpu()}).rows(), rows);
  EXPECT_LT(table.stored_bytes(), least_file_size(rows) + kibibyte);
}

// Column k has a chain of encodings that spells k in binary.
Table table_of_plans(u64 columns, u64 distinct_plans) {
  Sample sample;
  for (u64 column = 0; column < columns; ++column) {
    std::string plan = "bitpack";
    for (u64 bit = 0; bit < 8; ++bit)
      plan = fmt::format("{}({})", (column % distinct_plans >> bit & 1) == 0 ? "zigzag" : "for", plan);
    sample.add(numbers(fmt::format("c{}", column), "i", {1, 2, 3}), plan);
  }
  return open_packed(pack_sample(sample));
}

TEST(FileLimits, ASmallFileOfManyKernelsIsRefusedBeforeAnyIsCompiled) {
  const FakeCard card(1, "");
  card->costs = {.kernel_seconds = [](const FakeLaunch&) { return 0.0; }, .runs_kernels = false};
  const LoadOptions on_gpu{.device = Device::cuda()};
  const Table table = table_of_plans(256, 256);
  const std::function<void()> uses[] = {[&] { table.load(on_gpu); }, [&] { table.batches(on_gpu).next(); },
                                        [&] { scan(table, {.select = "sum(c0)"}, on_gpu); }};
  for (const auto& use : uses) EXPECT_TRUE(fails_with(ErrorCode::unsupported, "more GPU kernels", use));
  EXPECT_EQ(card->counters.compiles, 0U);
  EXPECT_EQ(load_on_cpu(table).children.size(), 256U);

  EXPECT_EQ(table_of_plans(256, 4).load(on_gpu).rows(), 3U);
  EXPECT_EQ(card->counters.compiles, 4U);
}

using Growth = BackendTest;

TEST_P(Growth, BatchesFetchEachDictionaryOnce) {
  const Data entries = numbers("", "i", number_pattern("noise").values(3000, 32));
  const Data coded = with_dictionary(numbers("item", "s", {2999, 0, 7}), entries);
  Sample sample;
  sample.options.row_group_rows = 1;
  sample.add(list("nested", "+l", {1, 1, 1}, coded), "bitpack");
  sample.add(with_dictionary(numbers("flat", "c", {1, 0, 1}), numbers("", "i", {5, 9})), "bitpack");
  BatchReader reader = open_packed(pack_sample(sample)).batches({.device = device()});
  for (u64 row = 0; row < 3; ++row) {
    const Batch batch = reader.next().value();
    EXPECT_TRUE(has_rows(read_batch(batch), {slice(sample.table, row, 1)}));
    EXPECT_EQ(batch.stored_bytes() > 3000 * sizeof(u32), row == 0) << batch.stored_bytes();
  }
}

ZIPFLOW_ON_EVERY_BACKEND(Growth);

}  // namespace
}  // namespace zipflow::testing
