// Every encoding and every layout gives back its input, on each back end, for the inputs that break codecs.
#include <cfenv>
#include <future>

#include "support/harness.hpp"

namespace zipflow::testing {
namespace {

using RoundTrip = BackendTest;

// Two whole tiles and a part of one.
constexpr u64 some_tiles = 2 * tile_size + 77;

Sample each_encoding(u64 rows) {
  Sample sample;
  add_each_encoding(sample, number_pattern("outliers"), rows);
  add_each_encoding(sample, text_pattern("words"), rows);
  return sample;
}

TEST_P(RoundTrip, EveryEncodingOfEveryNumberPattern) {
  Sample sample;
  for (const NumberPattern& pattern : number_patterns()) add_each_encoding(sample, pattern, some_tiles);
  EXPECT_TRUE(round_trips(sample));
}

TEST_P(RoundTrip, EveryEncodingOfEveryTextPattern) {
  Sample sample;
  for (const TextPattern& pattern : text_patterns()) add_each_encoding(sample, pattern, tile_size + 77);
  for (const char* format : {"Z", "vz"}) {
    add_each_encoding(sample, text_pattern("long among short"), tile_size + 77, format);
  }
  EXPECT_TRUE(round_trips(sample));
}

// A kernel keeps short strings in slots sized by the longest, whose last byte is either text or a length.
TEST_P(RoundTrip, EveryLongestStringInATable) {
  Sample sample;
  for (u64 longest = 1; longest <= 34; ++longest) {
    for (const char last : {'\0', '\x1f', '\x20', '\xff'}) {
      const Texts texts = texts_of(300, [&](u64, u64 noise) {
        const u64 size = noise % 2 == 0 ? longest : noise / 2 % longest;
        return size == 0 ? "" : noise_bytes(size - 1, size) + last;
      });
      sample.add(strings(fmt::format("{} bytes up to {}", longest, static_cast<u8>(last)), "z", texts),
                 "dict(plain(lengths(bitpack)), bitpack)");
    }
  }
  EXPECT_TRUE(round_trips(sample));
}

TEST_P(RoundTrip, EveryLengthUpTo70) {
  for (u64 rows = 0; rows <= 70; ++rows) EXPECT_TRUE(round_trips(each_encoding(rows))) << rows << " rows";
}

TEST_P(RoundTrip, LengthsAroundATile) {
  for (const u64 rows : {tile_size - 1, tile_size, tile_size + 1, 2 * tile_size}) {
    EXPECT_TRUE(round_trips(each_encoding(rows))) << rows << " rows";
  }
}

TEST_P(RoundTrip, EveryBitWidth) {
  Sample sample;
  for (u32 width = 0; width <= 64; ++width) {
    const u64 mask = width == 64 ? ~u64{0} : (u64{1} << width) - 1;
    Values values = values_of(tile_size + 77, [&](u64, u64 noise) { return noise & mask; });
    if (width <= 32) sample.add(numbers(fmt::format("{} of 32", width), "I", values), "bitpack");
    sample.add(numbers(fmt::format("{} of 64", width), "L", values), "bitpack");
    // One wide value in the last tile keeps the narrow widths in 64-bit words.
    values.back() = ~u64{0};
    if (width <= 32) sample.add(numbers(fmt::format("{} in wide words", width), "L", values), "bitpack");
  }
  EXPECT_TRUE(round_trips(sample));
}

TEST_P(RoundTrip, EveryLayout) {
  for (const u64 rows : {u64{0}, u64{1}, u64{tile_size + 77}}) {
    EXPECT_TRUE(round_trips(every_layout(rows))) << rows << " rows";
  }
}

TEST_P(RoundTrip, RowGroupsThatLeaveTheOutputMisaligned) {
  for (Sample sample : {every_layout(some_tiles), each_encoding(some_tiles)}) {
    sample.options.row_group_rows = tile_size + 3;
    EXPECT_TRUE(round_trips(sample));
  }
}

TEST_P(RoundTrip, SlicedInput) {
  Sample sample = every_layout(300);
  for (Data& column : sample.table.children) column = slice(column, 13, 250);
  sample.table = slice(sample.table, 5, 201);
  EXPECT_TRUE(round_trips(sample));
}

TEST_P(RoundTrip, AllNull) {
  for (Sample sample : {every_layout(100), each_encoding(100)}) {
    for (Data& column : sample.table.children) {
      if (column.format != "n") column = with_nulls(column, Values(100, 0));
      for (Data& values : column.dictionary) values.length = 0;
    }
    EXPECT_TRUE(round_trips(sample));
  }
}

TEST_P(RoundTrip, NullsInOnlyOneRowGroup) {
  Sample sample;
  sample.options.row_group_rows = 37;
  const Values valid = values_of(111, [](u64 row, u64 noise) { return row / 37 == 1 ? noise : 1; });
  sample.add(with_nulls(numbers("x", "i", number_pattern("noise").values(111, 32)), valid), "bitpack");
  EXPECT_TRUE(round_trips(sample));
}

TEST_P(RoundTrip, RowsWithNoColumns) { EXPECT_TRUE(round_trips({structure("", 5000, {})})); }

TEST_P(RoundTrip, NamesFlagsAndMetadata) {
  using namespace std::string_literals;
  Sample sample;
  sample.add(numbers("température\n\"x\"", "tsn:Europe/Paris", {1, 2, 3}), "bitpack");
  sample.add(numbers("", "l", {1, 2, 3}), "bitpack");
  sample.table.children[0].flags = 0;
  sample.table.children[0].metadata = "\1\0\0\0\4\0\0\0unit\2\0\0\0\0K"s;
  sample.table.metadata = "\2\0\0\0\1\0\0\0a\0\0\0\0\1\0\0\0b\1\0\0\0c"s;
  EXPECT_TRUE(round_trips(sample));
}

TEST_P(RoundTrip, TheCallersRoundingModeChangesNothing) {
  Sample sample;
  sample.options.threads = 1;
  add_each_encoding(sample, number_pattern("prices"), 500);
  const Packed packed = pack_sample(sample);
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    std::fesetround(mode);
    const bool packs_the_same = pack_sample(sample) == packed;
    const Data loaded = load(open_packed(packed), {.threads = 1});
    const int mode_after = std::fegetround();
    std::fesetround(FE_TONEAREST);
    EXPECT_TRUE(packs_the_same);
    EXPECT_TRUE(has_rows(loaded, {sample.table}));
    EXPECT_EQ(mode_after, mode);
  }
}

TEST_P(RoundTrip, OneVeryLargeString) {
  const u64 largest = by_backend(100'000'000, 200'000, 16'000'000);
  for (const auto& [plan, size] : {std::pair{"plain(lengths(bitpack))", largest},
                                   {"dict(plain(lengths(bitpack)), bitpack)", largest / 16}}) {
    Sample sample;
    sample.add(strings("x", "z", {"before", noise_bytes(size, 1), "", "after"}), plan);
    EXPECT_TRUE(round_trips(sample)) << plan;
  }
}

// On a real GPU, more than one launch's grid can hold.
TEST_P(RoundTrip, VeryManyRowGroups) {
  Sample sample;
  sample.options.row_group_rows = 1;
  sample.add(numbers("x", "b", number_pattern("noise").values(by_backend(1000, 200, 70'000), 32)), "bitpack");
  EXPECT_TRUE(round_trips(sample));
}

TEST_P(RoundTrip, AVeryLongRowGroupBesideAShortOne) {
  const u64 rows = by_backend(100, 20, 1100) * tile_size;
  Sample sample;
  sample.options.row_group_rows = rows;
  sample.add(numbers("x", "i", number_pattern("sorted").values(rows + 5, 32)), "delta(bitpack)");
  EXPECT_TRUE(round_trips(sample));
}

TEST_P(RoundTrip, PackedBytesAtAnyOffset) {
  const Sample sample = each_encoding(40);
  const Packed packed = pack_sample(sample);
  for (std::size_t offset = 1; offset < buffer_alignment; ++offset) {
    Packed shifted(offset + packed.size());
    std::memcpy(&shifted[offset], packed.data(), packed.size());
    EXPECT_TRUE(has_rows(load(Table::open(std::span(shifted).subspan(offset))), {sample.table})) << offset;
  }
}

TEST_P(RoundTrip, FromEverySource) {
  Sample sample = every_layout(300);
  sample.options.row_group_rows = 200;
  const TemporaryFolder folder;
  const Table file = Table::open(folder.write("t.zf", pack_sample(sample)));
  std::vector<Table> sources{file, file.pin(Device::cpu()), file.pin(device())};
  if (GetParam() != Backend::cpu) sources.insert(sources.end(), {file.upload(), file.upload().pin(device())});
  for (const Table& source : sources) EXPECT_TRUE(has_rows(load(source), {sample.table}));
}

TEST_P(RoundTrip, ThroughARingThatWraps) {
  const u64 rows = by_backend(40'000, 10'000, 2'000'000);
  Sample sample;
  sample.options.row_group_rows = rows / 40 + 1;
  sample.add(numbers("x", "L", number_pattern("noise").values(rows, 64)), "bitpack");
  const Table table = open_packed(pack_sample(sample));
  for (const Table& source : {table, table.pin(device())}) {
    EXPECT_TRUE(has_rows(load(source, {.memory_limit = 12 * rows}), {sample.table}));
  }
}

TEST_P(RoundTrip, ManyThreadsLoadingAtOnce) {
  const Sample sample = each_encoding(9);
  const Table table = open_packed(pack_sample(sample));
  const Data expected = load(table);
  std::vector<std::future<Data>> loads(by_backend(32, 8, 32));
  for (auto& result : loads) result = std::async(std::launch::async, [&] { return load(table); });
  for (auto& result : loads) EXPECT_TRUE(same_bytes(result.get(), expected));
}

ZIPFLOW_ON_EVERY_BACKEND(RoundTrip);

}  // namespace
}  // namespace zipflow::testing
