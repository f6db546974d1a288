// Plans that refer to other columns and to shared tables: exact whatever the data, fetched with just what
// they need, and refused when their links are wrong.
#include "support/forgery.hpp"
#include "support/harness.hpp"
#include "support/related.hpp"

namespace zipflow::testing {
namespace {

using References = BackendTest;

Sample in_groups(Sample sample, u64 rows) {
  sample.options.row_group_rows = rows;
  return sample;
}

const Data& column_named(const Sample& sample, const std::string& name) {
  return *std::ranges::find(sample.table.children, name, &Data::name);
}

TEST_P(References, HoldAcrossTilesAndRowGroups) {
  for (const u64 stray_spacing : {0, 1000})
    EXPECT_TRUE(round_trips(in_groups(related_columns(2 * tile_size + 70, stray_spacing), tile_size + 33)));
}

TEST_P(References, AreExactWhereNoRowKeepsTheRelation) {
  for (const u64 rows : {1, 2, 33, 300})
    EXPECT_TRUE(round_trips(in_groups(related_columns(rows, 1), 200))) << rows;
}

TEST_P(References, AreExactWithNullsOnEitherSide) {
  Sample sample = in_groups(related_columns(700, 100), 400);
  for (u64 seed = 0; Data & column : sample.table.children)
    column =
        with_nulls(column, values_of(
                               700, [](u64 row, u64 noise) { return row < 400 && noise % 5 != 0; }, ++seed));

  EXPECT_TRUE(round_trips(sample));
}

// Sums and products overflow, -1 divides the least value, and keys lie at both ends of their range.
TEST_P(References, AreExactAtTheEdgesOfEveryType) {
  constexpr u64 top = u64{1} << 63;
  const Values edges{0, 1, ~u64{0}, top, top - 1, top + 1, 1U << 31, (1U << 31) - 1, ~0U, 128, 255, 100};
  const u64 rows = 3 * edges.size() * edges.size();
  const Values across = values_of(rows, [&](u64 row, u64) { return edges[row / 2 % edges.size()]; });
  const Values down =
      values_of(rows, [&](u64 row, u64) { return edges[row / 2 / edges.size() % edges.size()]; });
  const Texts formats =
      GetParam() == Backend::cpu ? Texts{"l", "L", "i", "I", "c", "S", "b", "g", "d:38,0"} : Texts{"l", "c"};
  for (const std::string& source : formats) {
    Sample sample;
    sample.add(numbers("the \"source\"", source, across), "plain");
    for (const Encoding& encoding : all_encodings()) {
      if (encoding.rank != Rank::relation) continue;
      const std::string plan = fmt::format(R"({}(@"the ""source""", plain{}))", encoding.name,
                                           encoding.children.size() > 2 ? ", plain" : "");
      for (const std::string& target : formats) sample.add(numbers(plan + target, target, down), plan);
    }
    EXPECT_TRUE(round_trips(sample)) << source;
  }
}

TEST_P(References, AnyColumnOfAnyRowGroupLoadsAlone) {
  const Sample sample = in_groups(related_columns(900, 50), 300);
  const TemporaryFolder folder;
  const Table table = Table::open(folder.write("t.zf", pack_sample(sample)));
  for (std::size_t column = 0; column < sample.table.children.size(); ++column) {
    const Data& expected = sample.table.children[column];
    const LoadOptions options{
        .device = device(), .columns = {{expected.name, expected.name}}, .row_groups = {{2}}};
    EXPECT_TRUE(has_rows(load(table, options), {slice(table_of({expected, expected}), 600, 300)}))
        << expected.name;

    const ChunkInfo chunk = table.describe(column, 2);
    u64 needed = chunk.stored_bytes;
    for (const std::size_t source : chunk.source_columns) needed += table.describe(source, 2).stored_bytes;
    for (const SharedTableInfo& shared : chunk.shared_tables) needed += shared.stored_bytes;
    EXPECT_EQ(table.load(options).stored_bytes(), needed) << expected.name;
  }
}

TEST_P(References, BatchesFetchASharedTableOnce) {
  const Sample sample = in_groups(related_columns(900), 300);
  const Table table = open_packed(pack_sample(sample));
  BatchReader reader = table.batches({.device = device(), .columns = {{"amount", "county"}}});
  u64 fetched = 0;
  for (u64 row = 0; const std::optional<Batch> batch = reader.next(); row += 300) {
    fetched += batch->stored_bytes();
    const Data both = table_of({column_named(sample, "amount"), column_named(sample, "county")});
    EXPECT_TRUE(has_rows(read_batch(*batch), {slice(both, row, 300)}));
  }
  EXPECT_EQ(fetched, table.load({.device = device(), .columns = {{"amount", "county"}}}).stored_bytes());
}

// The limit makes the ring wrap, with pieces smaller than a row group wherever references allow.
TEST_P(References, StayTogetherInSmallPieces) {
  const Sample sample = in_groups(related_columns(9000, 50), 300);
  const Table table = open_packed(pack_sample(sample));
  const u64 decoded = table.load({.device = Device::cpu()}).bytes();
  EXPECT_TRUE(
      has_rows(load(table.pin(device()), {.memory_limit = decoded + 700 * kibibyte}), {sample.table}));
}

ZIPFLOW_ON_EVERY_BACKEND(References);

TEST(ReferringPlans, AreDescribedWithWhatTheyPullIn) {
  const Table table = open_packed(pack_sample(related_columns(100)));
  const ChunkInfo sent = table.describe(8, 0);
  EXPECT_EQ(sent.parts.at(0).plan, "plus(@placed, rest=plus(@delay, rest=bitpack))");
  EXPECT_EQ(sent.source_columns, (std::vector<std::size_t>{0, 6, 7}));
  const ChunkInfo county = table.describe(12, 0);
  EXPECT_EQ(county.parts.at(0).plan,
            "dict(values=shared, codes=lookup(@town:codes, choices=bitpack, entries=shared, strays=plain))");
  // The towns' codes are needed, but not their names.
  ASSERT_EQ(county.shared_tables.size(), 2U);
  EXPECT_EQ(county.shared_tables[0].column, 12U);
  EXPECT_EQ(county.shared_tables[0].entries, 10U);
}

TEST(ReferringPlans, AMemoryLimitNamesTheShareOfSharedTables) {
  const Table table = open_packed(pack_sample(in_groups(related_columns(900), 300)));
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "of them for shared tables",
                         [&] { table.batches({.device = Device::cpu(), .memory_limit = 1000}).next(); }));
}

TEST(ReferringPlans, MistakesAreNamed) {
  const Data table =
      table_of({numbers("a", "i", {1, 2}), numbers("b", "i", {3, 4}), strings("text", "u", {"x", "y"}),
                structure("s", 2, {numbers("n", "i", {5, 6})})});

  const std::pair<std::map<std::string, std::string>, const char*> cases[] = {
      {{{"a", "plus(@a)"}}, "form a cycle"},
      {{{"a", "plus(@b)"}, {"b", "times(@a)"}}, "form a cycle"},
      {{{"a", "plus"}}, "expected a column"},
      {{{"a", "plus(bitpack)"}}, "expected a column"},
      {{{"a", "plus(@c)"}}, "refers to 'c', and 0 columns have that name"},
      {{{"a", "plus(@\"b)"}}, "not closed"},
      {{{"a", "plus(@text)"}}, ":codes of strings"},
      {{{"a", "plus(@s)"}}, "not so to 's'"},
      {{{"a", "plus(@b:bits)"}}, "expected 'codes' or 'digits'"},
      {{{"a", "plus(@b:codes)"}, {"b", "plain"}}, "column 'b' must be a 'dict'"},
      {{{"a", "rle(plus(@b))"}}, "a value for each row of a top-level column"},
      {{{"s", "plus(@b)"}}, "a value for each row of a top-level column"},
      {{{"a", "shared"}}, "'shared' is not an encoding of numbers"},
      {{{"a", "for(column)"}}, "'column' is not an encoding of numbers"},
      {{{"a", "plus(@b)"}, {"b", "constant"}}, "column 'b': the plan asks for 'constant'"},
  };
  for (const auto& mistake : cases) {
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, mistake.second,
                           [&] { pack_batches({table}, {.plans = mistake.first}); }));
  }
}

TEST(ReferringPlans, AChainIsAsLongAsTheFormatAllows) {
  const auto chain = [](u64 links) {
    Sample sample;
    sample.add(numbers("c0", "l", {1, 2}));
    for (u64 k = 1; k <= links; ++k)
      sample.add(numbers(fmt::format("c{}", k), "l", {k, 7}), fmt::format("plus(@c{})", k - 1));
    return sample;
  };
  EXPECT_TRUE(has_rows(load_on_cpu(open_packed(pack_sample(chain(16)))), {chain(16).table}));
  EXPECT_TRUE(
      fails_with(ErrorCode::invalid_argument, "too many references", [&] { pack_sample(chain(17)); }));
}

TEST(DamagedLinks, AreRefusedAtOpen) {
  const Packed packed = pack_sample(related_columns(100));
  const auto values = [](Forgery& file, u64 column) -> Plan& { return file.chunk(column).array.values[0]; };
  const std::pair<std::function<void(Forgery&)>, const char*> cases[] = {
      {[&](Forgery& file) { values(file, 1).children[0].parameters[0] = 1; },
       "column 'line', row group 0: damaged data: references form a cycle"},
      {[&](Forgery& file) { values(file, 6).children[0].parameters[0] = 8; }, "references form a cycle"},
      {[&](Forgery& file) { values(file, 1).children[0].parameters[0] = 99; }, "a column that is not there"},
      {[&](Forgery& file) { values(file, 1).children[0].parameters[0] = 11; },
       "other than a word for each row"},
      {[&](Forgery& file) { values(file, 1).children[0].parameters[1] = 1; },
       "other than a word for each row"},
      {[&](Forgery& file) { values(file, 1).children[0].parameters[1] = 9; },
       "other than a word for each row"},
      {[&](Forgery& file) { values(file, 11).children[0].parameters[0] = 99; },
       "a shared table that is not there"},
      {[&](Forgery& file) { ++values(file, 11).children[0].count; }, "does not fit its shared table"},
      {[&](Forgery& file) { file.footer.tables[1].slot = 4; }, "does not fit its shared table"},
  };
  for (const auto& [damage, words] : cases) {
    Forgery file(packed);
    damage(file);
    const Packed forged = file.seal();
    EXPECT_TRUE(fails_with(ErrorCode::corrupt, words, [&] { Table::open(forged); }));
  }
}

}  // namespace
}  // namespace zipflow::testing
