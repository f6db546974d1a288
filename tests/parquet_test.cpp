// Parquet on every back end, from files of the tests' own writer. tests/python compares with other writers.
#include "support/c_calls.hpp"
#include "support/counting_allocator.hpp"
#include "support/parquet_writer.hpp"
#include "support/patterns.hpp"
#include "support/scans.hpp"

namespace zipflow::testing::parquet {
namespace {

// Of the columns view (string_view), large (large_string) and category (a dictionary of int8 and string).
constexpr const char* three_text_types =
    "/////wABAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAEAAAArP///wQAAAADAAAAqAAAAGwAAAAUAAAAEAAYAAgABgAHAAwAEAAU"
    "ABAAAAAAAAEFFAAAAEQAAAAkAAAABAAAAAAAAAAIAAAAY2F0ZWdvcnkAAAAACAAIAAAABAAIAAAADAAAAAgADAAIAAcACAAAAAAA"
    "AAEIAAAAoP///9j///8AAAEUEAAAABgAAAAEAAAAAAAAAAUAAABsYXJnZQAAAMj///8QABQACAAGAAcADAAAABAAEAAAAAAAARgQ"
    "AAAAHAAAAAQAAAAAAAAABAAAAHZpZXcAAAAABAAEAAQAAAAAAAAA";

// Columns to write, and the table that they must load as.
struct Case {
  std::vector<Column> columns;
  std::vector<Data> expected;

  // With no `valid`, the column is required.
  void add(Column column, Data data, const Values& valid = {}) {
    column.is_optional = !valid.empty();
    column.cells = valid.empty() ? column.cells : with_nulls(column.cells, valid);
    data.name = column.name;
    columns.push_back(std::move(column));
    expected.push_back(valid.empty() ? std::move(data) : testing::with_nulls(std::move(data), valid));
  }
  Table open(const Options& options = {}) const { return open_packed(write(columns, options)); }
  Data table() const { return table_of(expected); }
};

// Stretches that are all present, all null, and mixed.
Values some_nulls(u64 rows) {
  return values_of(rows, [](u64 row, u64 noise) { return row / 300 % 3 == 0 ? noise : row / 300 % 3; });
}

Case numbers_and_text(u64 rows) {
  const Values ids = values_of(rows, [](u64 row, u64) { return row; });
  const Values few = number_pattern("few values").values(rows, 32);
  const Texts notes = text_pattern("sentences").texts(rows);
  Case own;
  own.add({"id", int64, cells_of(ids, 8)}, numbers("", "l", ids));
  own.add({"few", int32, cells_of(few, 4), {dictionary}}, numbers("", "i", few), some_nulls(rows));
  own.add({"note", bytes, cells_of(notes), {dictionary, plain}, true, utf8}, strings("", "u", notes),
          some_nulls(rows));
  return own;
}

std::vector<Cell> big_endian(const Values& values, const std::function<u32(u64 row)>& size_of) {
  std::vector<Cell> cells;
  for (u64 row = 0; row < values.size(); ++row) {
    const Block low_first = block_of({values[row]}, size_of(row));
    cells.emplace_back(std::string(low_first.rbegin(), low_first.rend()));
  }
  return cells;
}

class Parquet : public BackendTest {
 protected:
  static Verdict loads(const Case& own, const Options& options = {}) {
    const Data loaded = load(own.open(options));
    for (std::size_t i = 0; i < own.expected.size(); ++i)
      EXPECT_EQ(loaded.children[i].format, own.expected[i].format) << own.expected[i].name;
    return has_rows(loaded, {own.table()});
  }
};

TEST_P(Parquet, ReadsIntegersInEveryEncoding) {
  const u64 rows = by_backend(9001, 2500, 90001);
  Case own;
  for (const char* name : {"constant", "noise", "least beside greatest", "sorted", "runs"}) {
    for (const u32 width : {4, 8}) {
      const Values values = number_pattern(name).values(rows, 8 * width);
      own.add({name, width == 4 ? int32 : int64, cells_of(values, width), {dictionary, deltas, plain, split}},
              numbers("", width == 4 ? "i" : "l", values),
              own.columns.size() % 3 == 0 ? Values() : some_nulls(rows));
    }
  }
  EXPECT_TRUE(loads(own, {.page_rows = rows / 4 + 1}));
}

TEST_P(Parquet, ReadsTextInEveryEncoding) {
  const u64 rows = by_backend(9001, 2300, 30001);
  Case own;
  const auto add = [&](std::string_view name, const Texts& texts) {
    own.add({std::string(name), bytes, cells_of(texts), {plain, dictionary, delta_lengths, delta_prefixes}},
            strings("", "z", texts), own.columns.size() % 2 == 0 ? Values() : some_nulls(rows));
  };
  for (const TextPattern& pattern : text_patterns()) add(pattern.name, pattern.texts(rows));
  add("shared starts", texts_of(rows, [](u64 row, u64 noise) {
        return std::string(row % 90, 'x') + std::to_string(noise % 30);
      }));
  // Bytes that pass for lengths mislead every guess at where a string starts.
  add("false lengths",
      texts_of(rows, [](u64, u64 noise) { return std::string("\5\0\0\0x\0\0\0\0\1\0\0\0y", noise % 15); }));
  EXPECT_TRUE(loads(own, {.page_rows = rows / 4 + 1}));
  own.columns.resize(1);
  own.expected.resize(1);
  own.columns[0].encodings = {delta_prefixes};
  EXPECT_TRUE(loads(own, {.page_rows = 1050}));
}

TEST_P(Parquet, ReadsTheOtherTypes) {
  constexpr u64 rows = 1500;
  const Values noise = number_pattern("noise").values(rows, 64);
  const Values small = number_pattern("small signed").values(rows, 64);
  const Values valid = some_nulls(rows);
  const Texts codes =
      texts_of(rows, [](u64 row, u64 value) { return noise_bytes(2, row / 9) + noise_bytes(3, value); });
  const Values times = values_of(rows, [](u64, u64 value) { return value >> 2; });
  Texts julian;
  for (const u64 time : times) {
    constexpr u64 day = 86400'000'000'000;
    julian.push_back(*cells_of({time % day}, 8)[0] + *cells_of({2440588 + time / day}, 4)[0]);
  }
  const std::vector<Encoding> of_fixed{plain, dictionary, split, delta_prefixes};
  Case own;
  own.add({"truth", boolean, cells_of(noise, 1), {plain, rle}}, numbers("", "b", noise), valid);
  own.add({"tiny", int32, cells_of(small, 4), {plain}, true, int8}, numbers("", "c", small));
  own.add({"real", float64, cells_of(noise, 8), {split, plain}}, numbers("", "g", noise), valid);
  own.add({"code", fixed_bytes, cells_of(codes), of_fixed}, strings("", "w:5", codes), valid);
  own.add({"time", int96, cells_of(julian), {plain, dictionary}}, numbers("", "tsn:", times), valid);
  own.add({"cents", int32, cells_of(small, 4), {deltas}, true, decimal, 9}, numbers("", "d:9,2", small),
          valid);
  own.add({"short", fixed_bytes, big_endian(small, [](u64) { return 3; }), of_fixed, true, decimal, 6},
          numbers("", "d:6,2", small), valid);
  own.add({"long", fixed_bytes, big_endian(noise, [](u64) { return 13; }), of_fixed, true, decimal, 30},
          numbers("", "d:30,2", noise), valid);
  own.add({"any",
           bytes,
           big_endian(small, [](u64 row) { return 1 + row % 20; }),
           {plain, dictionary, delta_lengths, delta_prefixes},
           true,
           decimal,
           20},
          numbers("", "d:20,2", small), valid);
  EXPECT_TRUE(loads(own, {.page_rows = 190}));
}

TEST_P(Parquet, ReadsEveryCodecAndKindOfPage) {
  const Case own = numbers_and_text(by_backend(5000, 1000, 50000));
  const Options all[] = {{.compression = snappy, .has_checksums = true},
                         {.compression = zstd, .is_v2 = true},
                         {.compression = gzip, .has_packed_levels = true, .frame_bytes = 1500},
                         {.compression = lz4, .frame_bytes = 1500},
                         {.compression = lz4},
                         {.compression = lz4_raw, .is_v2 = true, .has_checksums = true},
                         {.compression = uncompressed, .is_v2 = true}};
  for (Options options : all) {
    options.page_rows = 300;
    EXPECT_TRUE(loads(own, options)) << "codec " << options.compression;
  }
}

TEST_P(Parquet, ReadsEveryShortLength) {
  for (u64 rows = 1; rows <= 70; rows += by_backend(1, 8, 1))
    EXPECT_TRUE(loads(numbers_and_text(rows))) << rows;
  const Data none = load(numbers_and_text(0).open());
  EXPECT_EQ(none.length, 0U);
  EXPECT_EQ(none.children.size(), 3U);
}

TEST_P(Parquet, LeavesAPageThatWouldHoldUpTheGpuToTheCpu) {
  const Texts texts =
      texts_of(40, [](u64 row, u64) { return std::string(row == 30 ? 300'000 : row, 'a' + row % 26); });
  Case own;
  own.add({"text", bytes, cells_of(texts)}, strings("", "z", texts));
  EXPECT_TRUE(loads(own, {.compression = snappy, .page_rows = 20}));
}

TEST_P(Parquet, RestoresViewsLargeTextAndDictionaries) {
  constexpr u64 rows = 2400;
  const Texts notes = text_pattern("sentences").texts(rows);
  const Values codes = values_of(rows, [](u64 row, u64 noise) { return row / 800 + noise % 3; });
  const Texts entries{"north", "", "south", "east", "a long way to the west"};
  const Texts kinds = texts_of(rows, [&](u64 row, u64) { return entries[codes[row]]; });
  Case own;
  own.add({"view", bytes, cells_of(notes), {plain, delta_prefixes}, true, utf8}, strings("", "vu", notes),
          some_nulls(rows));
  own.add({"large", bytes, cells_of(notes), {plain}, true, utf8}, strings("", "U", notes));
  own.add({"category", bytes, cells_of(kinds), {dictionary}, true, utf8},
          with_dictionary(numbers("", "c", codes), strings("", "u", entries)), some_nulls(rows));
  const Options options{
      .compression = snappy, .group_rows = 900, .page_rows = 500, .arrow_schema = three_text_types};
  EXPECT_TRUE(loads(own, options));
  own.columns[2].encodings = {dictionary, plain};
  EXPECT_TRUE(loads(own, options));
  EXPECT_EQ(load(own.open(options), {.views_as_offsets = true}).children[0].format, "u");
  EXPECT_TRUE(has_rows(load(own.open(options), {.narrow_decimals = true}), {own.table()}));
}

TEST_P(Parquet, LoadsChosenColumnsAndRowGroups) {
  const Case own = numbers_and_text(1000);
  const Table table = own.open({.group_rows = 333});
  const Data chosen = table_of({own.expected[2], own.expected[0], own.expected[2]});
  const LoadOptions options{.columns = {{"note", "id", "note"}}, .row_groups = {{3, 1}}};
  EXPECT_TRUE(has_rows(load(table, options), {slice(chosen, 999, 1), slice(chosen, 333, 333)}));
  EXPECT_TRUE(has_rows(load(table.pin(device())), {own.table()}));
  EXPECT_EQ(load(table, {.columns = std::vector<std::string>()}).length, 1000U);
}

TEST_P(Parquet, ScansAcrossLoads) {
  const u64 rows = by_backend(60000, 24000, 60000);
  Case own = numbers_and_text(rows);
  own.columns.pop_back();
  own.expected.pop_back();
  const Table table = own.open({.group_rows = 1000});
  const Table packed = open_packed(pack_batches({own.table()}));
  for (const Query& query :
       {Query{"few, count(*), sum(id)", "id % 3 = 0", "few"}, Query{"id, few", "id % 50 = 7"}}) {
    const Texts expected = lines_of(read_batch(scan(packed, query, {.device = Device::cpu()})));
    const u64 limit = by_backend(600'000, 300'000, 600'000);
    EXPECT_EQ(lines_of(read_batch(scan(table, query, {.device = device(), .memory_limit = limit}))),
              expected);
  }
}

// Each lie is told once, at every turn that it has among the first few.
TEST_P(Parquet, RefusesLiesOrReadsTheTruth) {
  const Case own = numbers_and_text(120);
  const char* fields[] = {"footer size",      "children",     "file rows",    "group rows",     "chunk rows",
                          "chunk type",       "chunk offset", "chunk stored", "chunk inflated", "page type",
                          "page inflated",    "page stored",  "page rows",    "entries",        "level bytes",
                          "repetition bytes", "nulls",        "codec",        "checksum"};
  u64 refusals = 0;
  for (const std::string_view field : fields) {
    for (const i64 error : {i64{-1}, i64{1}, i64{2'000'000'000}, -(i64{1} << 40), (i64{1} << 61) + 77}) {
      for (u64 turn = by_backend(0, 2, 0); turn < by_backend(7, 3, 7); ++turn) {
        u64 seen = 0;
        const auto lie = [&](std::string_view name, i64 value) {
          return name == field && seen++ == turn ? value + error : value;
        };
        const Packed file = write(own.columns, {.compression = snappy,
                                                .page_rows = 70,
                                                .is_v2 = true,
                                                .has_checksums = field == "checksum",
                                                .lie = lie});
        const std::optional<Error> refusal = error_of([&] {
          const Batch batch = open_packed(file).load({.device = device(), .memory_limit = mebibyte});
          EXPECT_TRUE(has_rows(read_batch(batch), {own.table()}))
              << field << " off by " << error << " at turn " << turn;
        });
        refusals += refusal ? 1 : 0;
      }
    }
  }
  EXPECT_GT(refusals, by_backend(250, 50, 250));
}

// With no checksum a changed value cannot show, but both devices must agree on it.
TEST_P(Parquet, SurvivesAnyChangedByte) {
  constexpr u64 rows = 90;
  Case own = numbers_and_text(rows);
  own.columns[0].encodings = {deltas, split};
  own.columns[2].encodings = {plain, dictionary, delta_lengths, delta_prefixes};
  const Packed file = write(own.columns, {.page_rows = 25});
  Random random(1);
  for (u64 left = by_backend(3000, 150, 1000) * test_scale(); left > 0; --left) {
    Packed changed = file;
    changed[random.below(file.size())] ^= static_cast<std::byte>(1 + random.below(255));
    const auto outcome = [&](Device on) {
      Values hashes;
      const std::optional<Error> error = error_of([&] {
        hashes = row_hashes(read_batch(open_packed(changed).load({.device = on, .memory_limit = mebibyte})));
      });
      return std::pair(hashes, error.has_value());
    };
    ASSERT_EQ(outcome(device()), outcome(Device::cpu()));
  }
}

TEST_P(Parquet, NamesThePlaceAndTheCauseOfDamage) {
  const Case own = numbers_and_text(100);
  const auto lying = [&](std::string_view field, i64 error) {
    const Options options{
        .compression = snappy, .has_checksums = true, .lie = [=](std::string_view name, i64 value) {
          return name == field ? value + error : value;
        }};
    return [&own, options] { own.open(options).load({.device = device(), .columns = {{"few"}}}); };
  };
  EXPECT_TRUE(fails_with(ErrorCode::corrupt, "column 'few', row group 0: page 0: damaged data: its checksum",
                         lying("checksum", 1)));
  EXPECT_TRUE(fails_with(ErrorCode::corrupt,
                         "column 'few', row group 0: damaged data: a page does not decompress",
                         lying("page inflated", 1)));
  EXPECT_TRUE(fails_with(ErrorCode::corrupt, "levels or values are damaged", lying("entries", -1)));
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "compressed with Brotli", lying("codec", brotli - snappy)));
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "encoding 18", lying("encoding", 10)));
}

ZIPFLOW_ON_EVERY_BACKEND(Parquet);

class ParquetOnGpus : public BackendTest {};

TEST_P(ParquetOnGpus, GivesTheCpusBytesForOtherWritersFiles) {
  const std::filesystem::path folder = ZIPFLOW_ROOT "/../shared/data/parquet";
  if (!exists(folder)) GTEST_SKIP() << "there is no ../shared/data";
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::filesystem::path& path = entry.path();
    if (path.extension() != ".parquet" || path.stem().string().ends_with("corrupt-checksum")) continue;
    SCOPED_TRACE(path.string());
    const Table table = Table::open(path);
    LoadOptions options{.columns = std::vector<std::string>()};
    for (std::size_t i = 0; i < table.column_names().size(); ++i) {
      if (table.obstacle(i).empty()) options.columns->push_back(table.column_names()[i]);
    }
    load(table, options);
  }
}

ZIPFLOW_ON_GPUS(ParquetOnGpus);

// So that a small file takes many pieces, batches and streams.
void shrink_pieces() { Card::open(0)->piece_sizes = {512, 2048}; }

TEST(ParquetPipeline, AnyOrderOfStreamsGivesTheSameBytes) {
  const Table table = numbers_and_text(2000).open({.compression = snappy, .group_rows = 150});
  const Data expected = load_on_cpu(table);
  for (u64 seed = 0; seed < 4 * test_scale(); ++seed) {
    const FakeCard card(seed);
    shrink_pieces();
    ASSERT_TRUE(same_bytes(read_batch(table.load({.device = Device::cuda(), .threads = 3})), expected))
        << seed;
    EXPECT_GT(card->counters.launch_streams.size(), 4U);
    EXPECT_EQ(card->counters.device_bytes, 0U);
  }
}

TEST(ParquetPipeline, AnyFailureOfTheDeviceLeavesNothingBehind) {
  const Table table = numbers_and_text(60).open({.group_rows = 30});
  const Data expected = load_on_cpu(table);
  for (u64 call = 1;; ++call) {
    const FakeCard card(call);
    Card::open(0)->piece_sizes = {128, 512};
    card->failing_call = call;
    const std::optional<Error> error = error_of([&] {
      EXPECT_TRUE(same_bytes(read_batch(table.load({.device = Device::cuda(), .threads = 1})), expected));
    });
    ASSERT_TRUE(!error || error->code() == ErrorCode::device) << error->what();
    ASSERT_EQ(card->counters.device_bytes + card->counters.open_events, 0U) << "call " << call;
    if (card->counters.calls < call) break;
  }
}

TEST(ParquetPipeline, AScanOfNoColumnRefusesAFalseCountOfRows) {
  const Case own = numbers_and_text(10);
  for (const bool chunks_agree : {false, true}) {
    const auto lie = [&](std::string_view field, i64 value) {
      const bool is_false =
          field == "file rows" || field == "group rows" || (chunks_agree && field == "chunk rows");
      return is_false ? i64{1} << 42 : value;
    };
    EXPECT_TRUE(fails_with(chunks_agree ? ErrorCode::unsupported : ErrorCode::corrupt, "row", [&] {
      scan(open_packed(write(own.columns, {.lie = lie})), {"count(*)"},
           {.device = Device::cpu(), .memory_limit = mebibyte});
    }));
  }
}

// The footer cannot tell how much text a dictionary's codes stand for.
TEST(ParquetPipeline, BatchesKeepToTheLimitWhereTheFooterMisleads) {
  constexpr u64 rows = 2400;
  constexpr u64 limit = 200'000;
  const Texts texts = texts_of(rows, [](u64, u64 noise) { return std::string(200, 'a' + noise % 3); });
  Case own;
  own.add({"text", bytes, cells_of(texts), {dictionary}}, strings("", "z", texts));
  const Table table = own.open({.group_rows = 200});
  const FakeCard card;
  for (const Device device : {Device::cpu(), Device::cuda()}) {
    const auto allocator =
        std::make_shared<CountingAllocator>(device == Device::cpu() ? nullptr : card.gpu());
    const LoadOptions options{.device = device, .memory_limit = limit, .allocator = allocator};
    EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "load it in batches", [&] { table.load(options); }));
    BatchReader reader = table.batches(options);
    u64 done = 0;
    while (const std::optional<Batch> batch = reader.next()) {
      EXPECT_TRUE(has_rows(read_batch(*batch), {slice(own.table(), done, batch->rows())}));
      EXPECT_TRUE(done > 0 || batch->rows() > 200);
      done += batch->rows();
    }
    EXPECT_EQ(done, rows);
    EXPECT_LE(allocator->peak, limit);
    EXPECT_EQ(allocator->held, 0U);
  }
}

TEST(ParquetTable, AScanSkipsRowGroupsByTheirStatistics) {
  const Table table = numbers_and_text(1000).open({.group_rows = 100});
  const Batch found = scan(table, {"count(*)", "id BETWEEN 250 AND 310"}, {.device = Device::cpu()});
  EXPECT_EQ(lines_of(read_batch(found)), Texts{"61"});
  EXPECT_EQ(found.stored_bytes(), table.describe(0, 2).stored_bytes + table.describe(0, 3).stored_bytes);
  // That column has no statistics, not even a count of its nulls.
  EXPECT_EQ(lines_of(read_batch(scan(table, {"count(*)", "few IS NULL AND id >= 600 AND id < 900"},
                                     {.device = Device::cpu()}))),
            Texts{"300"});
}

TEST(ParquetTable, JoinsFilesThatHaveTheSameColumns) {
  const Case own = numbers_and_text(50);
  const TemporaryFolder folder;
  const std::filesystem::path first = folder.write("a.parquet", write(own.columns));
  const std::filesystem::path second = folder.write("b", write(own.columns, {.compression = zstd}));
  folder.write("_SUCCESS", {});
  EXPECT_TRUE(has_rows(load_on_cpu(Table::open(folder.path())), {own.table(), own.table()}));
  EXPECT_EQ(Table::open_files({second, first}).files(), (std::vector{second, first}));
  folder.write("c.parquet", write({own.columns[0], own.columns[2], own.columns[1]}));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "c.parquet: column 2 is 'note'",
                         [&] { Table::open(folder.path()); }));
}

TEST(ParquetTable, OpensFromC) {
  const TemporaryFolder folder;
  const std::string path =
      folder.write("t.parquet", write(numbers_and_text(50).columns, {.compression = brotli}));
  const std::array paths{path.c_str(), path.c_str()};
  zipflow_table* table = nullptr;
  EXPECT_EQ(zipflow_table_open_files(nullptr, 2, &table, nullptr), ZIPFLOW_ERROR_INVALID_ARGUMENT);
  ASSERT_EQ(zipflow_table_open_files(paths.data(), paths.size(), &table, nullptr), ZIPFLOW_OK);
  zipflow_table_info info{.struct_size = sizeof info};
  EXPECT_EQ(zipflow_table_get_info(table, &info, nullptr), ZIPFLOW_OK);
  EXPECT_EQ(info.rows, 100U);
  EXPECT_EQ(c_calls::text_from(zipflow_table_obstacle, table, 2), R"("it is compressed with Brotli")");
  zipflow_table_release(table);
}

}  // namespace
}  // namespace zipflow::testing::parquet
