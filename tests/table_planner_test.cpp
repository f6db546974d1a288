// What the planner must find across columns and row groups, and what it must leave alone.
#include "encodings/lookup/key_map.hpp"
#include "support/harness.hpp"
#include "support/related.hpp"

namespace zipflow::testing {
namespace {

constexpr u64 usual_group_rows = 8 * tile_size;

Table pack_checked(Sample sample, u64 rows_a_group = usual_group_rows) {
  sample.options.row_group_rows = rows_a_group;
  Table table = open_packed(pack_sample(sample));
  EXPECT_TRUE(has_rows(load_on_cpu(table), {sample.table}));
  return table;
}

double bits_a_row(const Table& table) {
  return 8.0 * static_cast<double>(table.stored_bytes()) / static_cast<double>(table.rows());
}

std::string plan_of(const Table& table, std::size_t column, std::size_t group = 0) {
  return table.describe(column, group).parts.back().plan;
}

bool has_references(const Table& table) {
  for (std::size_t column = 0; column < table.column_names().size(); ++column) {
    if (!table.describe(column, 0).source_columns.empty()) return true;
  }
  return false;
}

Sample columns_of(u64 rows, std::initializer_list<std::function<u64(u64)>> columns) {
  Sample sample;
  for (const auto& value : columns)
    sample.add(numbers(fmt::format("c{}", sample.table.children.size()), "l",
                       values_of(rows, [&](u64 row, u64) { return value(row); })));
  return sample;
}

u64 draw(u64 row, u64 stream, u64 limit) { return mix(row * 1024 + stream) % limit; }

// The independent columns and choices hold 55 bits a row.
TEST(TablePlanner, FindsEveryKindOfRelationInAnyOrderOfColumns) {
  Sample sample = left_to_planner(related_columns(2 * usual_group_rows));
  EXPECT_LT(bits_a_row(pack_checked(sample)), 66);
  std::ranges::reverse(sample.table.children);
  EXPECT_LT(bits_a_row(pack_checked(sample)), 66);

  sample.options.independent = true;
  const Table independent = pack_checked(sample);
  EXPECT_GT(bits_a_row(independent), 115);
  EXPECT_FALSE(has_references(independent));
}

TEST(TablePlanner, StrayRowsAndNullsCostOnlyThemselves) {
  Sample sample = left_to_planner(related_columns(2 * usual_group_rows, 5000));
  for (u64 seed = 0; Data & column : sample.table.children)
    column = with_nulls(column, values_of(
                                    column.length, [](u64, u64 noise) { return noise % 1000 != 0; }, ++seed));
  EXPECT_LT(bits_a_row(pack_checked(sample)), 72);
}

TEST(TablePlanner, LeavesUnrelatedColumnsApart) {
  Sample sample;
  for (u64 seed = 1; const u64 limit : {2, 3, 7, 100, 100, 5000, 1 << 20}) {
    sample.add(numbers(fmt::format("even {}", ++seed), "l",
                       values_of(usual_group_rows, [&](u64 row, u64) { return draw(row, seed, limit); })));
    sample.add(numbers(fmt::format("skewed {}", ++seed), "l", values_of(usual_group_rows, [&](u64 row, u64) {
                         return draw(row, seed, limit) >> draw(row, seed + 100, 20);
                       })));
    sample.add(numbers(fmt::format("runs {}", ++seed), "l", values_of(usual_group_rows, [&](u64 row, u64) {
                         return draw(row / seed, seed, limit);
                       })));
  }
  EXPECT_FALSE(has_references(pack_checked(sample)));
}

// Where a key comes again after a gap the values agree, but nowhere else.
TEST(TablePlanner, TestsAMapOnTheRowsWithinAKeysRunsToo) {
  const auto key = [](u64 row) { return draw(row / 20, 0, 400); };
  const auto value = [&](u64 row) { return row % 20 == 0 ? key(row) * 7 % 512 : draw(row, 1, 512); };
  const Table table = pack_checked(columns_of(16 * tile_size, {key, value}), tile_size);
  EXPECT_FALSE(has_references(table));
  EXPECT_LT(bits_a_row(table), 11.2);
}

// In the first row group nine keys of ten are new, and a map of its own would save nothing.
TEST(TablePlanner, PricesAMapOverTheWholeTable) {
  const auto key = [](u64 row) { return draw(row, 0, 10'000); };
  const Table table = pack_checked(
      columns_of(100 * tile_size, {key, [&](u64 row) { return mix(3 * key(row) + draw(row, 1, 3)) >> 44; }}),
      tile_size);
  EXPECT_NE(plan_of(table, 1).find("entries=shared"), std::string::npos) << plan_of(table, 1);
  EXPECT_LT(bits_a_row(table), 14 + 2 + 3 + 2.5);
}

TEST(TablePlanner, SharesADictionaryThatRowGroupsRepeat) {
  Sample sample;
  sample.add(strings("x", "u", texts_of(8 * usual_group_rows, [](u64, u64 noise) {
                       return noise_bytes(30, noise % 4096);
                     })));
  const Table table = pack_checked(sample);
  EXPECT_EQ(table.describe(0, 7).shared_tables.at(0).entries, 4096U);
  EXPECT_LT(bits_a_row(table), 12 + 7.5 + 0.5);
}

TEST(TablePlanner, StopsSharingADictionaryThatNoRowGroupRepeats) {
  Sample sample;
  sample.add(strings("x", "u", texts_of(20 * 500, [](u64 row, u64 noise) {
                       return noise_bytes(9, row / 500 * 50 + noise % 50);
                     })));
  const Table table = pack_checked(sample, 500);
  u64 sharing = 0;
  for (std::size_t group = 0; group < table.row_groups(); ++group)
    sharing += table.describe(0, group).shared_tables.size();
  EXPECT_LE(sharing, 6U);
}

TEST(TablePlanner, PlansAgainWhenTheDataDrifts) {
  const auto first = [](u64 row) { return draw(row, 0, 1 << 30); };
  const auto second = [](u64 row) { return draw(row, 1, 1 << 30); };
  const auto follower = [&](u64 row) {
    const u64 third = row / (2 * usual_group_rows);
    return third == 0 ? draw(row, 2, 1 << 30) : (third == 1 ? first(row) : second(row)) + draw(row, 3, 16);
  };
  const Table table = pack_checked(columns_of(6 * usual_group_rows, {first, second, follower}));
  for (std::size_t group = 0; group < 6; ++group) {
    u64 bytes = 0;
    for (std::size_t column = 0; column < 3; ++column) bytes += table.describe(column, group).stored_bytes;
    EXPECT_NEAR(8.0 * static_cast<double>(bytes) / usual_group_rows, group < 2 ? 90 : 64, 2.5) << group;
  }
}

TEST(TablePlanner, LetsGoOfADictionaryOnceItsStringsStopRepeating) {
  const u64 rows = 4 * usual_group_rows;
  const auto id = [](u64 row) { return row < usual_group_rows ? draw(row, 0, 200) : mix(row) >> 20; };
  Sample sample = columns_of(rows, {id});
  sample.add(strings("name", "u", texts_of(rows, [&](u64 row, u64) { return noise_bytes(12, id(row)); })));
  const Table table = pack_checked(sample);
  EXPECT_FALSE(plan_of(table, 1, 3).starts_with("dict"));
  EXPECT_TRUE(table.describe(1, 3).shared_tables.empty());
}

// The row groups are too short for the planner to look at each.
TEST(TablePlanner, AChunkDropsARelationThatHasStoppedHolding) {
  const auto source = [](u64 row) { return draw(row, 0, 1 << 30); };
  const auto follower = [&](u64 row) { return (row / tile_size == 17 ? 0 : source(row)) + draw(row, 1, 4); };
  const Table table = pack_checked(columns_of(24 * tile_size, {source, follower}), tile_size);
  EXPECT_LT(table.describe(0, 17).stored_bytes + table.describe(1, 17).stored_bytes, 34 * tile_size / 8);
  EXPECT_LT(bits_a_row(table), 35);
}

TEST(TablePlanner, AMapThatChangesKeepsEarlierRowGroupsRight) {
  const auto key = [](u64 row) { return draw(row, 0, 200) - row / tile_size * 10; };
  Sample sample =
      columns_of(40 * tile_size, {key, [&](u64 row) { return mix(key(row) + 1000 * (row / tile_size)); }});
  sample.options.plans["c1"] = "lookup(@c0, entries=shared)";
  pack_checked(sample, tile_size);
}

TEST(KeyMap, KeepsToItsRoomAndToTheChoicesThatItHasGiven) {
  constexpr u64 room = 20'000;
  KeyMap map({}, false);
  std::vector<Pairing> all;
  for (u64 round = 0; round < 8; ++round) {
    std::vector<Pairing> pairings(300);
    for (u64 k = 0; k < pairings.size(); ++k)
      pairings[k] = {k * (1 + round) - 100 * round, round * 1000 + k, 2};
    map.choose(pairings, room - map.memory_bytes());
    ASSERT_LE(map.memory_bytes(), room);
    all.insert(all.end(), pairings.begin(), pairings.end());
  }
  Plan lookup;
  map.complete(lookup);
  const Array<u64> entries = map.entries();
  const std::size_t strays = std::erase_if(all, [](const Pairing& pairing) { return pairing.choice == 0; });
  EXPECT_GT(strays, 0U);
  EXPECT_GT(all.size(), 300U);
  for (const Pairing& held : all)
    EXPECT_EQ(entries[(held.choice - 1) * lookup.parameters[1] + held.key - lookup.parameters[0]],
              held.value);
}

TEST(TablePlanner, GivesTheSameBytesOnAnyNumberOfThreads) {
  Sample sample = left_to_planner(related_columns(20 * tile_size, 700));
  sample.options.row_group_rows = tile_size;
  sample.options.threads = 1;
  const Packed alone = pack_sample(sample);
  sample.options.threads = 9;
  EXPECT_TRUE(pack_sample(sample) == alone);
}

TEST(TablePlanner, AFasterLinkGetsLargerPlansThatDecodeSooner) {
  Sample sample = left_to_planner(related_columns(usual_group_rows));
  sample.add(numbers("skewed", "i",
                     values_of(usual_group_rows, [](u64, u64 noise) { return noise % 8 >> noise / 8 % 2; })));
  std::vector<double> bits;
  for (const Target target : {Target::pcie, Target::fast_link, Target::resident}) {
    sample.options.target = target;
    const Table table = pack_checked(sample);
    bits.push_back(bits_a_row(table));
    EXPECT_EQ(plan_of(table, sample.table.children.size() - 1) == "bitpack", target != Target::pcie);
  }
  EXPECT_LT(bits[0], bits[1]);
  EXPECT_LT(bits[1], bits[2]);

  // A slow GPU makes time as dear as a fast link does.
  const auto bits_at = [&](GpuSpeeds speeds) {
    sample.options.target = Target::pcie;
    sample.options.speeds = speeds;
    return bits_a_row(pack_checked(sample));
  };
  EXPECT_EQ(bits_at({450e9, 1}), bits[1]);
  EXPECT_EQ(bits_at({450e9 / 8, 1.0 / 8}), bits[1]);
  EXPECT_LT(bits_at({450e9, 64}), bits[1]);
  for (const double link : {0.0, -1e9, 1e30, std::nan("")})
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "link", [&] { bits_at({link, 1}); }));
}

TEST(TablePlanner, FindsOneRelationAmongAThousandColumns) {
  constexpr u64 rows = 512;
  Sample sample;
  for (u64 column = 0; column < 1000; ++column) {
    sample.add(numbers(fmt::format("c{}", column), "i",
                       values_of(rows,
                                 [&](u64 row, u64) {
                                   return draw(row, column == 990 ? 3 : column, 1 << 24) + column;
                                 })),
               "auto");
  }
  const Table table = pack_checked(sample);
  EXPECT_EQ(table.describe(3, 0).source_columns.size() + table.describe(990, 0).source_columns.size(), 1U);
}

using Sets = std::vector<Texts>;
using Sources = std::vector<std::size_t>;

constexpr u64 read_rows = 2 * tile_size;

Table pack_for(Sample sample, Sets sets) {
  sample.options.read_together = std::move(sets);
  return pack_checked(std::move(sample));
}

Sources sources_of(const Table& table, std::size_t column, std::size_t group = 0) {
  return table.describe(column, group).source_columns;
}

u64 fetched_bytes(const Table& table, const Sets& sets) {
  u64 bytes = 0;
  for (const Texts& set : sets) bytes += table.load({.device = Device::cpu(), .columns = set}).stored_bytes();
  return bytes;
}

// All of these follow one sequence of 30 bits, within their spread.
std::function<u64(u64)> near(u64 stream, u64 spread) {
  return [=](u64 row) { return draw(row, 0, 1 << 30) + draw(row, stream, spread); };
}

TEST(ReadTogether, AnUnreadColumnLeavesARelationToThoseThatAreRead) {
  const Sample sample = columns_of(read_rows, {near(1, 1), near(2, 4), near(3, 1024)});
  const Table table = pack_for(sample, {{"c1", "c2"}, {"c2"}});
  EXPECT_EQ(sources_of(table, 2), Sources{});
  EXPECT_EQ(sources_of(table, 1), Sources{2});
  EXPECT_EQ(sources_of(table, 0), (Sources{1, 2}));
}

// A sample finds 60 bits in the second column, of which its key tells all. A dictionary leaves it about 14.
TEST(ReadTogether, AColumnKeepsItsDictionaryIfThatIsSmallerThanItsKey) {
  const auto key = [](u64 row) { return draw(row, 0, 12'000); };
  Sample sample = columns_of(32 * tile_size, {key, [&](u64 row) { return mix(mix(key(row)) % 3000) >> 4; }});
  sample.options.read_together = {{"c1"}};
  EXPECT_EQ(sources_of(pack_checked(sample, 32 * tile_size), 1), Sources{});
}

// Either column saves 20 bits by a source of 20, and so only both together repay it.
TEST(ReadTogether, ColumnsShareTheFetchingOfASource) {
  const auto source = [](u64 row) { return draw(row, 0, 1 << 20) * 2 + 1; };
  const auto multiple = [&](u64 stream) {
    return [=](u64 row) { return source(row) * (1 + draw(row, stream, 64)); };
  };
  const Sample sample = columns_of(read_rows, {source, multiple(1), multiple(2)});
  const Table together = pack_for(sample, {{"c1", "c2"}});
  EXPECT_EQ(sources_of(together, 1), Sources{0});
  EXPECT_EQ(sources_of(together, 2), Sources{0});
  EXPECT_FALSE(has_references(pack_for(sample, {{"c0"}, {"c1"}, {"c2"}})));
}

// The relation saves about 26 bits where both are read, and costs 4 where its column is read alone.
TEST(ReadTogether, ARepeatedSetCountsAgain) {
  const Sample sample = columns_of(read_rows, {near(1, 1), near(2, 16)});
  const auto with_lone_reads = [&](std::size_t first, std::size_t second) {
    Sets sets{{"c0", "c1", "c0"}};
    sets.insert(sets.end(), first, {"c0"});
    sets.insert(sets.end(), second, {"c1"});
    return pack_for(sample, sets);
  };
  EXPECT_EQ(sources_of(with_lone_reads(20, 2), 1), Sources{0});
  EXPECT_EQ(sources_of(with_lone_reads(2, 20), 0), Sources{1});
  EXPECT_FALSE(has_references(with_lone_reads(20, 20)));
}

TEST(ReadTogether, BetterSourcesThatAreNeverReadDoNotHideOneThatIs) {
  const auto far = [](u64 row) { return near(1, 1)(row) + draw(row, 9, 1 << 12); };
  const auto close_to_far = [&](u64 stream) {
    return [=](u64 row) { return far(row) + draw(row, stream, 64); };
  };
  const Sample sample =
      columns_of(read_rows, {near(1, 1), far, near(2, 64), near(3, 64), near(4, 64), near(5, 64),
                             close_to_far(2), close_to_far(3), close_to_far(4), close_to_far(5)});
  const Sets sets{{"c0", "c1"}};
  EXPECT_LT(fetched_bytes(pack_for(sample, sets), sets), (30 + 12 + 1) * read_rows / 8);
}

TEST(ReadTogether, AnUnreadColumnDoesNotMakeItsSourceADictionary) {
  const auto key = [](u64 row) { return draw(row, 0, 500) * 4001 + draw(draw(row, 0, 500), 1, 7); };
  Sample sample = columns_of(read_rows, {key, [&](u64 row) { return mix(key(row)) >> 58; }});
  ASSERT_EQ(sources_of(pack_for(sample, {}), 1), Sources{0});
  EXPECT_FALSE(has_references(pack_for(sample, {{"c0"}})));
}

TEST(ReadTogether, AForcedPlanWinsAndItsSourceServesTheRestOfItsSet) {
  Sample sample = columns_of(read_rows, {near(1, 1), near(2, 4), near(3, 4)});
  sample.options.plans["c1"] = "plus(@c0)";
  const Table table = pack_for(sample, {{"c1", "c2"}, {"c1"}});
  EXPECT_EQ(sources_of(table, 1), Sources{0});
  EXPECT_EQ(sources_of(table, 2), Sources{0});
}

TEST(ReadTogether, FollowsTheDataWhenItDrifts) {
  const auto follower = [](u64 row) {
    return row < usual_group_rows ? draw(row, 2, 1 << 30) : near(1, 4)(row);
  };
  const Table table =
      pack_for(columns_of(2 * usual_group_rows, {near(1, 1), follower}), {{"c0", "c1"}, {"c0"}});
  EXPECT_EQ(sources_of(table, 1, 0), Sources{});
  EXPECT_EQ(sources_of(table, 1, 1), Sources{0});
}

TEST(ReadTogether, FetchesLessThanTheSmallestTableOrIndependentColumns) {
  Sample sample = left_to_planner(related_columns(read_rows));
  const Table smallest = pack_for(sample, {});
  Sets sets(12);
  Random random(1);
  for (Texts& set : sets)
    std::generate_n(std::back_inserter(set), 4, [&] { return random.pick(sample.table.children).name; });
  const u64 bytes = fetched_bytes(pack_for(sample, sets), sets);
  EXPECT_LT(bytes, fetched_bytes(smallest, sets));
  sample.options.independent = true;
  const Table independent = pack_for(sample, sets);
  EXPECT_FALSE(has_references(independent));
  EXPECT_LT(bytes, fetched_bytes(independent, sets));
}

TEST(ReadTogether, TheBytesDependOnNeitherThreadsNorTheOrderOfNames) {
  Sample sample = columns_of(3 * tile_size, {near(1, 1), near(2, 4), near(3, 4), near(4, 64)});
  sample.options.row_group_rows = tile_size;
  const auto packed = [&](unsigned threads, Sets sets) {
    sample.options.threads = threads;
    sample.options.read_together = std::move(sets);
    return pack_sample(sample);
  };
  EXPECT_TRUE(packed(1, {{"c1", "c2"}, {"c3", "c2"}}) == packed(9, {{"c2", "c3"}, {}, {"c2", "c1"}}));
  EXPECT_TRUE(packed(1, {{}}) == packed(1, {}));
}

TEST(ReadTogether, RefusesANameThatIsNotOneColumns) {
  Sample sample = columns_of(3, {near(1, 1), near(2, 4)});
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "read together names the unknown column 'c2'", [&] {
    pack_for(sample, {{"c0"}, {"c1", "c2"}});
  }));
  sample.table.children[1].name = "c0";
  sample.options.plans.clear();
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "2 columns have that name",
                         [&] { pack_for(sample, {{"c0"}}); }));
}

}  // namespace
}  // namespace zipflow::testing
