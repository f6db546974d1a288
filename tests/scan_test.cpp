// Scans on every back end. Each query is a kernel or more to compile, so one asks for many things.
#include <cmath>

#include "support/compression.hpp"
#include "support/forgery.hpp"
#include "support/related.hpp"
#include "support/scans.hpp"

namespace zipflow::testing {
namespace {

class Scans : public ScanTest {};

// The last row group has part of a tile.
constexpr u64 order_rows = 2 * (tile_size + 100) + 700;
const Sample& order_sample() {
  static const Sample sample = orders(order_rows, tile_size + 100);
  return sample;
}
const Table& order_table() {
  static const Table table = open_packed(pack_sample(order_sample()));
  return table;
}

Table packed_plainly(const Data& table) {
  PackOptions options;
  for (const Data& column : table.children)
    options.plans[column.name] =
        parse_type(column.format).holds_strings() ? "plain(lengths(plain))" : "plain";
  return open_packed(pack_batches({table}, options));
}

TEST_P(Scans, KeepTheRowsThatMatchInOrder) {
  const Query query{
      "id, flag, price * quantity AS cost, quantity > 40 AS many, substring(note, 2, 30), kind",
      "(flag = 'R' OR flag IS NULL) AND id % 5 < 2 AND kind NOT LIKE 'n%' AND day < DATE '1995-12-01'"};
  const Texts notes = text_pattern("sentences").texts(order_rows);
  Texts expected;
  for (u64 row = 0; row < 4650; ++row) {
    if (row % 4 < 2 || row % 5 >= 2 || row / 3 % 2 == 0) continue;
    const u64 cents = (row % 1000 * 100 + 25) * (row % 50);
    const std::string numbers = fmt::format("{}.{:02}|{}", cents / 100, cents % 100, row % 50 > 40);
    expected.push_back(fmt::format("{}|{}|{}|{}|{}", row, row % 4 == 2 ? "R" : "null",
                                   row % 7 == 0 ? "null|null" : numbers,
                                   notes[row].substr(std::min<u64>(1, notes[row].size()), 30),
                                   row / 3 % 4 == 1 ? "" : "süd, by south-west"));
  }
  EXPECT_EQ(lines_of(scanned(order_table(), query)), expected);
  EXPECT_EQ(lines_of(scanned(order_sample().table, query)), expected);
}

TEST_P(Scans, AggregateByGroups) {
  const Query query{
      "flag, count(*), count(quantity), sum(price * quantity), avg(weight), min(day), max(quantity), "
      "max(kind)",
      "id >= 10 AND kind IN ('north', '', 'süd, by south-west')", "flag"};
  Texts expected;
  for (u64 flag = 0; flag < 4; ++flag) {
    u64 rows = 0;
    u64 quantities = 0;
    u64 cents = 0;
    double weight = 0;
    for (u64 row = 10; row < order_rows; ++row) {
      if (row % 4 != flag || row / 3 % 4 == 2) continue;
      ++rows;
      quantities += row % 7 != 0 ? 1 : 0;
      cents += row % 7 != 0 ? (row % 1000 * 100 + 25) * (row % 50) : 0;
      weight += static_cast<double>(row) / 8;
    }
    expected.push_back(fmt::format("{}|{}|{}|{}.{:02}|{}|9001|{}|{}", std::array{"A", "N", "R", "null"}[flag],
                                   rows, quantities, cents / 100, cents % 100,
                                   weight / static_cast<double>(rows), 48 + flag % 2,
                                   flag == 0 ? "north" : "süd, by south-west"));
  }
  EXPECT_EQ(lines_of(scanned(order_table(), query)), expected);
  EXPECT_EQ(lines_of(scanned(order_sample().table, query)), expected);
}

// More groups than a tile has slots or words for, and text that gets better with every row.
TEST_P(Scans, AggregateManyGroupsOfAnyKeys) {
  constexpr u64 groups = 600;
  constexpr u64 rows = 5 * groups;
  const auto name = [](u64 row, u64) { return fmt::format("{:-<200}{:06}", "name", row); };
  const Data table = table_of({numbers("n", "l", values_of(rows, [](u64 row, u64) { return row; })),
                               strings("name", "u", texts_of(rows, name))});
  const Query query{"n % 600 AS k, substring(name, 1, 4), n % 2 = 0, sum(-n), sum(n / 4), min(n), max(name)",
                    "", "k, 2, 3"};
  const Texts expected = texts_of(groups, [&](u64 k, u64) {
    const u64 sum = 5 * k + 10 * groups;
    return fmt::format("{}|name|{}|-{}|{}|{}|{}", k, k % 2 == 0, sum, static_cast<double>(sum) / 4, k,
                       name(k + 4 * groups, 0));
  });
  EXPECT_EQ(lines_of(scanned(table, query)), expected);
}

TEST_P(Scans, SumDoublesExactly) {
  const std::vector<std::vector<double>> groups = {{1e300, 1, -1e300, 0x1p-1074},
                                                   {0x1p53, 1, 0x1p-300},
                                                   {0x1p53, 1},
                                                   {1.7e308, 1.7e308, -1.7e308},
                                                   {1.7e308, 1.7e308},
                                                   {HUGE_VAL, -HUGE_VAL},
                                                   {-HUGE_VAL, 5},
                                                   {-NAN, 1},
                                                   {0x1p-1074, 0x1p-1074, -0.0}};
  Values keys;
  std::vector<double> values;
  for (u64 key = 0; key < groups.size(); ++key) {
    keys.insert(keys.end(), groups[key].size(), key);
    values.insert(values.end(), groups[key].begin(), groups[key].end());
  }
  const Data table = table_of({numbers("k", "c", keys), numbers("x", "g", bits_of(values))});
  EXPECT_EQ(lines_of(scanned(table, {"sum(x), max(x)", "", "k"})),
            (Texts{"1|1e+300", "9007199254740994|9007199254740992", "9007199254740992|9007199254740992",
                   "1.7e+308|1.7e+308", "inf|1.7e+308", "nan|inf", "-inf|5", "nan|nan", "1e-323|5e-324"}));
}

TEST_P(Scans, ComputeAgainInWideDecimalsWhereNarrowOnesOverflow) {
  const Table table =
      packed_plainly(table_of({numbers("x", "d:18,2,64", {1, 999999999999999999, -u64{300}})}));
  EXPECT_EQ(lines_of(scanned(table, {"x * x"})),
            (Texts{"0.0001", "99999999999999999800000000000000.0001", "9.0000"}));
  EXPECT_EQ(lines_of(scanned(table, {"sum(x * x), max(x * x)", "", "x * x > 1"})),
            (Texts{"0.0001|0.0001",
                   "99999999999999999800000000000009.0001|99999999999999999800000000000000.0001"}));
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "select, position 3, at '* x': overflow",
                         [&] { scanned(table, {"x * x"}, {.narrow_decimals = true}); }));
}

TEST_P(Scans, OverflowOnlyWhereAValueIsUsed) {
  const Data table = table_of({with_nulls(numbers("x", "l", {1, INT64_MAX, INT64_MAX}), {1, 1, 0})});
  const auto lines = [&](const char* limit) {
    return lines_of(scanned(table, {fmt::format("CASE WHEN x <= {} THEN x + 1 END", limit)}));
  };
  EXPECT_EQ(lines("5"), (Texts{"2", "null", "null"}));
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "position 43, at '+ 1 END': overflow",
                         [&] { lines("9223372036854775807"); }));
  EXPECT_EQ(lines_of(scanned(table, {"CASE WHEN x + 1 > 0 THEN NULL END"})), Texts(3, "null"));
  const auto count = [&](const char* where) { return lines_of(scanned(table, {"count(*)", where})); };
  EXPECT_EQ(count("x + 1 > 0 AND x < 5"), Texts{"1"});
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "where, position 3", [&] { count("x + 1 > 0 AND x > 5"); }));
}

TEST_P(Scans, PassEveryFlatTypeOn) {
  Sample sample = every_layout(by_backend(tile_size + 30, 100, tile_size + 30));
  std::erase_if(sample.table.children, [&](const Data& column) {
    const bool is_left_out = column.format[0] == '+' || column.name == "four words";
    if (is_left_out) sample.options.plans.erase(column.name);
    return is_left_out;
  });
  sample.add(
      numbers("nans", "f", values_of(sample.table.length, [](u64, u64 noise) { return noise | 0x7f800000; })),
      "bitpack");
  sample.add(numbers("row", "i", values_of(sample.table.length, [](u64 row, u64) { return row; })),
             "bitpack");
  const Data expected = slice(sample.table, 33, sample.table.length - 33);
  EXPECT_TRUE(has_rows(scanned(open_packed(pack_sample(sample)), {.where = "row >= 33"}), {expected}));
  EXPECT_TRUE(
      has_rows(scanned(slice(sample.table, 3, sample.table.length - 3), {.where = "row >= 33"}), {expected}));
}

TEST_P(Scans, FollowReferencesBetweenColumns) {
  const Sample sample = related_columns(tile_size + 300, 100);
  // Some sources are read themselves, and of others only the codes or the digits are needed.
  const Query query{"county, sum(amount), sum(count), max(line), min(sent), sum(owed), sum(maker)",
                    "item > -50", "county"};
  const PlacedArray plain(Device::cpu(), sample.table);
  EXPECT_EQ(lines_of(scanned(open_packed(pack_sample(sample)), query)),
            lines_of(read_batch(scan(plain.schema, plain.array, query))));
}

// Together, their decoders need more shared memory than a block has.
TEST_P(Scans, TakeMoreColumnsThanOneKernelCanDecode) {
  Sample sample;
  for (const char* name : {"a", "b", "c", "d"})
    sample.add(numbers(name, "l", values_of(300, [](u64 row, u64) { return row << 40; })), "delta(bitpack)");
  EXPECT_EQ(lines_of(scanned(open_packed(pack_sample(sample)), {"sum(a + b + c + d)"})),
            Texts{std::to_string(u64{4 * 299 * 150} << 40)});
}

TEST_P(Scans, FilterByKeysOfEveryFormFromEitherMemory) {
  const Data table = table_of(
      {with_nulls(numbers("x", "l", {u64{1} << 63, -u64{2}, 0, 7, 9, 7, INT64_MAX}), {1, 1, 1, 1, 1, 0, 1})});
  using enum KeySet::Form;
  const auto kept = [&](KeySet keys, const Block& bytes) {
    const PlacedBytes placed(device(), bytes);
    keys.data = bytes.data();
    const Texts lines = lines_of(scanned(table, {.where = "x IN $keys", .keys = {{"keys", keys}}}));
    keys.data = placed.bytes().data();
    EXPECT_EQ(lines_of(scanned(table, {.where = "x IN $keys", .keys = {{"keys", keys}}})), lines);
    return lines;
  };
  EXPECT_EQ(kept({int64, nullptr, 5}, block_of({7, u64{1} << 63, 0, 7, 8}, 8)),
            (Texts{"-9223372036854775808", "0", "7"}));
  EXPECT_EQ(kept({int32, nullptr, 2}, block_of({9, -u64{2}}, 4)), (Texts{"-2", "9"}));
  EXPECT_EQ(kept({int64}, {}), Texts{});
  EXPECT_EQ(kept({bitmap, nullptr, 11, -2}, {0x01, 0xfa}), (Texts{"-2", "7"}));
  EXPECT_EQ(kept({mask, nullptr, 3, INT64_MAX - 1}, {0, 2, 1}), Texts{"9223372036854775807"});
}

TEST_P(Scans, LookKeysAndAggregatesUpAmongKeys) {
  const Data table = table_of({numbers("x", "i", {1, 2, 2, 3})});
  const PlacedBytes keys(device(), block_of({3, 4}, 8));
  const Query query{"x IN $keys, count(*) + 2 IN $keys, count(*) IN $keys",
                    "",
                    "x",
                    {{"keys", {KeySet::Form::int64, keys.bytes().data(), 2}}}};
  EXPECT_EQ(lines_of(scanned(table, query)),
            (Texts{"false|true|false", "false|true|false", "true|true|false"}));
}

TEST_P(Scans, AnswerWithNoRowsAndWithNoColumns) {
  EXPECT_EQ(lines_of(scanned(order_table(), {"count(*), sum(price), min(flag)", "id < 0"})),
            Texts{"0|null|null"});
  EXPECT_EQ(lines_of(scanned(order_table(), {"count(*)", "id < 0", "flag"})), Texts{});
  EXPECT_EQ(lines_of(scanned(order_table(), {.where = "id < 0"})), Texts{});
  EXPECT_EQ(lines_of(scanned(order_table(), {"count(*)"})), Texts{std::to_string(order_rows)});
  EXPECT_EQ(scan(order_table(), {"count(*)"}, {.device = device()}).stored_bytes(), 0U);
}

TEST_P(Scans, RefuseMoreGroupsThanTheLimit) {
  const auto count_groups = [&](u64 groups, u64 memory_limit) {
    const Data table = table_of({numbers("x", "i", values_of(groups, [](u64 row, u64) { return row; }))});
    return scanned(table, {.group_by = "x"}, {.memory_limit = memory_limit}).length;
  };
  EXPECT_EQ(count_groups(3276, mebibyte / 2), 3276U);
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "more groups than the 3276",
                         [&] { count_groups(3277, mebibyte / 2); }));
  if (is_small()) return;
  EXPECT_EQ(count_groups(max_scan_groups, 0), max_scan_groups);
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "more than 65536 groups",
                         [&] { count_groups(max_scan_groups + 1, 0); }));
}

TEST_P(Scans, RefuseArraysThatPointOutsideThemselves) {
  Data text = strings("x", "u", {"a", "b", "c"});
  store_at<u32>(&text.buffers[1][4], 1000);
  Data views = strings("x", "vu", {"longer than a view holds"});
  store_at<u32>(&views.buffers[1][12], 1000);
  const Data codes = with_dictionary(numbers("x", "c", {0, 0xff}), strings("", "u", {"a"}));
  for (const Data& column : {text, views, codes}) {
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "points outside", [&] {
      scanned(table_of({column}), {"max(x)"});
    })) << column.format;
  }
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "points outside", [&] {
    const PlacedArray placed(device(), table_of({codes}));
    scan(placed.schema, placed.array, {"x"});
  }));
}

TEST_P(Scans, OfForgedChunksGiveAnErrorOrValidArrays) {
  const Packed packed = pack_sample(orders(300, 300));
  const Query queries[] = {{"id, note, flag, kind", "quantity > 5 AND flag <> 'A'"},
                           {"flag, max(note), sum(id)", "quantity > 5", "flag"}};
  u64 refused = 0;
  const u64 count = by_backend(400, 60, 200) * test_scale();
  for (u64 seed = 0; seed < count; ++seed) {
    Random random(seed);
    Forgery file(packed);
    const Chunk& chunk =
        seed % 5 == 0 ? file.footer.tables[0].chunk : file.chunk(random.pick(std::array{0, 1, 3, 6, 7}));
    const u64 at = random.below(std::min<u64>(chunk.size, random.one_in(2) ? 64 : chunk.size));
    std::memset(&file.body[chunk.offset + at], static_cast<u8>(random.next()),
                std::min<u64>(1 + random.below(4), chunk.size - at));
    const std::optional<Error> error = error_of([&] {
      row_hashes(read_batch(scan(open_packed(file.seal()), queries[seed % 2], {.device = device()})));
    });
    ASSERT_TRUE(!error || error->code() == ErrorCode::corrupt) << "seed " << seed << ": " << error->what();
    refused += error ? 1 : 0;
  }
  EXPECT_GT(refused, 0U);
  EXPECT_LT(refused, count);
}

ZIPFLOW_ON_EVERY_BACKEND(Scans);

}  // namespace
}  // namespace zipflow::testing
