// Packing: what the bytes may depend on, what input is refused, and what is left on the disk.
#include <thread>

#include "support/harness.hpp"
#include "support/random_table.hpp"

namespace zipflow::testing {
namespace {

Data counting(u64 rows) { return table_of({numbers("x", "l", number_pattern("sorted").values(rows, 64))}); }

Verdict pack_refuses(ErrorCode code, std::string_view words, const Data& column) {
  return fails_with(code, words, [&] { pack_batches({structure("", 2, {column})}); });
}

TEST(Writer, TheBytesDependOnNeitherThreadsNorBatching) {
  for (u64 seed = 0; seed < 4 * test_scale(); ++seed) {
    Random random(seed);
    Data type = structure("", 0, {});
    type.flags = 0;
    for (const char* name : {"a", "b", "c", "d", "e"}) type.children.push_back(random_type(random, name, 2));
    const Data table = random_array(random, type, 5000);
    const Packed expected = pack_batches({table}, {.threads = 1, .row_group_rows = 2100});

    std::vector<Data> batches{slice(table, 0, 0)};
    for (u64 row = 0; row < table.length; row += batches.back().length) {
      batches.push_back(slice(table, row, std::min(table.length - row, random.below(1500))));
    }
    EXPECT_TRUE(pack_batches({table}, {.threads = 7, .row_group_rows = 2100}) == expected) << "seed " << seed;
    EXPECT_TRUE(pack_batches(batches, {.threads = 2, .row_group_rows = 2100}) == expected) << "seed " << seed;
  }
}

// The same rows for any seed, over junk that the seed picks.
std::vector<Data> columns_over_junk(u64 junk_seed) {
  constexpr u64 rows = 300;
  const Values valid = values_of(rows, [](u64 row, u64 noise) { return row < 3 ? 0 : noise % 2; });
  const auto values = [&](u64 limit) {
    return values_of(
        rows, [&](u64 row, u64 junk) { return (valid[row] != 0 ? mix(row) : junk) % limit; }, junk_seed);
  };
  const Values picks = values(1000);
  const Texts texts = texts_of(rows, [&](u64 row, u64) { return noise_bytes(picks[row] % 30, picks[row]); });
  const Texts fixed = texts_of(rows, [&](u64 row, u64) { return noise_bytes(3, picks[row]); });
  std::vector<Data> columns{
      strings("z", "z", texts), strings("vz", "vz", texts), strings("w:3", "w:3", fixed),
      list("list", "+l", values(3), numbers("item", "i", Values(2 * rows, 7))),
      with_dictionary(numbers("dictionary", "c", values(2)), strings("", "u", {"a", "b"}))};
  for (const char* format : {"b", "s", "l", "g", "d:38,0"})
    columns.push_back(numbers(format, format, values(~u64{0})));
  for (Data& column : columns) column = with_nulls(column, valid);
  return columns;
}

TEST(Writer, JunkUnderNullsDoesNotChangeTheFile) {
  const std::vector<Data> first = columns_over_junk(1);
  const std::vector<Data> second = columns_over_junk(2);
  for (std::size_t i = 0; i < first.size(); ++i) {
    ASSERT_FALSE(same_bytes(first[i], second[i]));
    EXPECT_TRUE(pack_batches({table_of({first[i]})}) == pack_batches({table_of({second[i]})}))
        << first[i].name;
  }
}

Data categories(const Texts& values, i64 flags = 0) {
  Data column = with_dictionary(numbers("x", "c", {0, values.size() - 1}), strings("", "u", values));
  column.flags = flags;
  return table_of({column});
}

TEST(Writer, DictionariesOfBatchesMergeWithoutRepeats) {
  const std::vector<Data> batches{categories({"a", "b"}), categories({"b", "c"}), categories({"c", "a"})};
  const Data loaded = load_on_cpu(open_packed(pack_batches(batches)));
  EXPECT_TRUE(has_rows(loaded, batches));
  EXPECT_EQ(row_hashes(loaded.children[0].dictionary[0]), row_hashes(strings("", "u", {"a", "b", "c"})));
}

TEST(Writer, DictionariesThatCannotMergeAreRefused) {
  const auto hundred = [](u64 seed) {
    return categories(texts_of(
        100, [](u64, u64 noise) { return std::to_string(noise); }, seed));
  };
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "widen the indices", [&] {
    pack_batches({hundred(1), hundred(2)});
  }));
  constexpr i64 ordered = ARROW_FLAG_DICTIONARY_ORDERED;
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "column 'x': the batches' ordered dictionaries", [&] {
    pack_batches({categories({"a", "b"}, ordered), categories({"b", "a"}, ordered)});
  }));
}

TEST(Writer, NoRowIsMovedToAnEntryThatItsIndexCannotReach) {
  const Texts many = texts_of(200, [](u64 row, u64) { return std::to_string(row); });
  Data first = with_dictionary(numbers("x", "c", {0, 1}), strings("", "u", many));
  first.flags = 0;
  const std::vector<Data> batches{table_of({first}), categories({"150"})};
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "widen the indices", [&] { pack_batches(batches); }));
}

TEST(Writer, InvalidArraysAreRefused) {
  const Block text{'a', 'b', 'c'};
  const Data two = numbers("x", "i", {1, 2});
  const std::pair<const char*, Data> cases[] = {
      {"too few buffers", {"x", "i", 2, {{}}}},
      {"a buffer is missing", {"x", "i", 2, {{}, {}}}},
      {"a buffer is missing", {"x", "u", 2, {{}, block_of({0, 1, 2}, 4), {}}}},
      {"negative", slice(two, ~u64{0}, 2)},
      {"a child is too short", numbers("x", "i", {1})},
      {"a child is too short", list("x", "+l", {1, 2}, two)},
      {"a child is too short", {"x", "+w:2", 2, {{}}, {two}}},
      {"offsets decrease", {"x", "u", 2, {{}, block_of({2, 1, 0}, 4), text}}},
      {"offsets decrease", {"x", "u", 2, {{}, block_of({0, 3, 2}, 4), text}}},
      {"offsets decrease", {"x", "u", 2, {{}, block_of({~u64{0}, 1, 2}, 4), text}}},
      {"offsets decrease", {"x", "U", 2, {{}, block_of({0, (u64{1} << 32) + 1, 2}, 8), text}}},
      {"outside its dictionary", with_dictionary(two, two)},
      {"outside its dictionary", with_dictionary(numbers("x", "c", {0, 255}), two)},
      {"a view is out of range",
       {"x", "vu", 2, {{}, block_of({0, 0, 0, 0, 13, 0, 0, 0}, 4), text, block_of({3}, 8)}}},
      {"a view is out of range",
       {"x", "vu", 2, {{}, block_of({0, 0, 0, 0, 13, 0, 1, 0}, 4), text, block_of({3}, 8)}}},
      {"wrong number of children", {"x", "+l", 2}},
      {"entries are not pairs", list("x", "+m", {1, 1}, two)},
      {"indices are not integers", with_dictionary(numbers("x", "f", {0, 0}), two)},
  };
  for (const auto& [words, column] : cases) {
    EXPECT_TRUE(pack_refuses(ErrorCode::invalid_argument, words, column)) << column.format << ": " << words;
    if (column.length != 2) continue;  // then the batch is at fault
    EXPECT_TRUE(pack_refuses(ErrorCode::invalid_argument, "column 'x'", column))
        << column.format << ": " << words;
  }
}

TEST(Writer, InvalidStreamsAndOptionsAreRefused) {
  const auto refused = [](std::string_view words, const std::function<void()>& action) {
    return fails_with(ErrorCode::invalid_argument, words, action);
  };
  EXPECT_TRUE(refused("null or already released", [] { pack_to_memory(nullptr); }));
  EXPECT_TRUE(refused("struct of columns", [] { pack_batches({numbers("x", "i", {1})}); }));
  EXPECT_TRUE(refused("null rows", [] { pack_batches({with_nulls(counting(2), {1, 0})}); }));
  EXPECT_TRUE(refused("number of children", [] { pack_batches({counting(2), structure("", 2, {})}); }));
  EXPECT_TRUE(refused("at least one row", [] { pack_batches({counting(2)}, {.row_group_rows = 0}); }));
}

TEST(Writer, UnsupportedTypesAreRefusedByColumn) {
  for (const char* format : {"+ud:0,1", "+us:0", "+r", "+vl", "tiM", "tin", "d:5,2,48", "w:-1", "?", ""}) {
    EXPECT_TRUE(pack_refuses(ErrorCode::unsupported, "column 'odd'", {"odd", format})) << format;
    EXPECT_TRUE(
        pack_refuses(ErrorCode::unsupported, "column 'outer'", structure("outer", 2, {{"odd", format}})));
  }
}

TEST(Writer, TypesNestAsDeepAsTheReaderAllows) {
  Data column = numbers("x", "i", {1, 2});
  for (u32 depth = 1; depth < max_nesting; ++depth) column = list("x", "+l", {1, 1}, column);
  const Data table = table_of({column});
  EXPECT_TRUE(has_rows(load_on_cpu(open_packed(pack_batches({table}))), {table}));
  EXPECT_TRUE(pack_refuses(ErrorCode::unsupported, "column 'x': types nest more than",
                           list("x", "+l", {1, 1}, column)));
}

TEST(Writer, ReportsEachRowGroupOnTheCallingThread) {
  const TemporaryFolder folder;
  const std::thread::id caller = std::this_thread::get_id();
  Values rows;
  PackOptions options{.threads = 3, .row_group_rows = 40, .progress = [&](const PackProgress& progress) {
                        EXPECT_TRUE(std::this_thread::get_id() == caller);
                        rows.push_back(progress.rows);
                      }};
  ArrowArrayStream stream = stream_of({counting(100)});
  const PackProgress written = pack(&stream, folder.path() / "t.zf", options);
  EXPECT_EQ(rows, (Values{40, 80, 100}));
  EXPECT_EQ(written.rows, 100U);
  EXPECT_EQ(written.stored_bytes, folder.read("t.zf").size());
  EXPECT_TRUE(folder.read("t.zf") == pack_batches({counting(100)}, options));
}

TEST(Writer, ACancelledPackLeavesNothingAndReleasesItsStream) {
  struct Cancelled {};
  const TemporaryFolder folder;
  for (const unsigned threads : {1, 4}) {
    ArrowArrayStream stream = stream_of({counting(500), counting(500), counting(500)});
    const PackOptions options{
        .threads = threads, .row_group_rows = 50, .progress = [](const PackProgress& progress) {
          if (progress.rows >= 200) throw Cancelled();
        }};
    EXPECT_THROW(pack(&stream, folder.path() / "t.zf", options), Cancelled);
    EXPECT_TRUE(stream.release == nullptr);
    EXPECT_EQ(folder.names(), Texts());
  }
}

TEST(Writer, AFailingInputKeepsTheOldFile) {
  const TemporaryFolder folder;
  const Packed old(3, std::byte{1});
  const std::filesystem::path path = folder.write("t.zf", old);
  ArrowArrayStream stream = stream_of({counting(500)}, "line 7:\nno such field");
  EXPECT_TRUE(fails_with(ErrorCode::io, "no such field",
                         [&] { pack(&stream, path, {.row_group_rows = 50, .overwrite = true}); }));
  EXPECT_EQ(folder.names(), Texts{"t.zf"});
  EXPECT_TRUE(folder.read("t.zf") == old);
}

class OutputFiles : public ::testing::Test {
 protected:
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "out";
  const Packed mine = Packed(5, std::byte{1});
  const Packed theirs = Packed(3, std::byte{2});
};

TEST_F(OutputFiles, AppearOnlyAtCommit) {
  OutputFile(path, false).write(mine);
  EXPECT_EQ(folder.names(), Texts());
  OutputFile file(path, false);
  file.write(mine);
  EXPECT_FALSE(std::filesystem::exists(path));
  file.commit();
  EXPECT_EQ(folder.names(), Texts{"out"});
  EXPECT_TRUE(folder.read("out") == mine);
}

TEST_F(OutputFiles, NeverOverwriteUnasked) {
  {
    OutputFile file(path, false);
    file.write(mine);
    folder.write("out", theirs);
    EXPECT_TRUE(fails_with(ErrorCode::io, "out: already exists", [&] { file.commit(); }));
  }
  EXPECT_TRUE(fails_with(ErrorCode::io, "out: already exists", [&] { OutputFile(path, false).commit(); }));
  EXPECT_EQ(folder.names(), Texts{"out"});
  EXPECT_TRUE(folder.read("out") == theirs);
}

TEST_F(OutputFiles, KeepAReplacedFilePrivate) {
  constexpr auto owner_only = std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;
  std::filesystem::permissions(folder.write("out", theirs), owner_only);
  OutputFile file(path, true);
  file.write(mine);
  file.commit();
  EXPECT_EQ(folder.names(), Texts{"out"});
  EXPECT_TRUE(folder.read("out") == mine);
  EXPECT_TRUE(std::filesystem::status(path).permissions() == owner_only);
}

TEST_F(OutputFiles, RefuseFoldersAndMissingParents) {
  EXPECT_TRUE(
      fails_with(ErrorCode::io, "not a regular file", [&] { OutputFile(folder.path(), true).commit(); }));
  EXPECT_TRUE(fails_with(ErrorCode::io, "cannot create", [&] { OutputFile(path / "below", true).commit(); }));
}

}  // namespace
}  // namespace zipflow::testing
