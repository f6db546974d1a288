// The public transfers: buffers, arrays and streams of batches. The engine that moves their bytes has its own
// tests.
#include <numeric>

#include "runtime/loader.hpp"
#include "support/compression.hpp"
#include "support/live_data.hpp"
#include "support/random_table.hpp"

namespace zipflow::testing {
namespace {

using Transfers = BackendTest;
ZIPFLOW_ON_EVERY_BACKEND(Transfers);

std::span<std::byte> bytes_of_block(Block& block) { return std::as_writable_bytes(std::span(block)); }

Batch joined_on(Device device, std::vector<Data> batches) {
  ArrowArrayStream stream = stream_of(std::move(batches));
  return to_device(&stream, {device});
}

Batch cuts_joined_on(Device device, Data whole, const std::vector<Cut>& cuts) {
  ArrowArrayStream stream = stream_of_cuts(std::move(whole), cuts);
  return to_device(&stream, {device});
}

// No offset, no validity without nulls, and no junk after a bitmap's last bit.
bool is_laid_out_as_a_load(const Data& data) {
  const auto ends_clean = [&](const Block& bitmap) {
    return bitmap.empty() || data.length % 8 == 0 || bitmap.back() >> data.length % 8 == 0;
  };
  const bool has_right_validity = data.format == "n" || (data.buffers[0].empty() == (data.null_count == 0) &&
                                                         ends_clean(data.buffers[0]));
  const Type type = parse_type(data.format);
  const bool has_offsets = type.layout == Layout::binary || type.layout == Layout::list;
  return data.offset == 0 && has_right_validity && (data.format != "b" || ends_clean(data.buffers[1])) &&
         (!has_offsets || load_at<u32>(data.buffers[1].data()) == 0) &&
         std::ranges::all_of(data.children, is_laid_out_as_a_load) &&
         std::ranges::all_of(data.dictionary, is_laid_out_as_a_load);
}

Verdict is_join_of(const Batch& batch, const std::vector<Data>& arrays) {
  const Data actual = read_batch(batch);
  if (schema_text(actual) != schema_text(arrays.at(0))) return Verdict(false) << schema_text(actual);
  if (!is_laid_out_as_a_load(actual)) return Verdict(false) << "it is not laid out as a load is";
  std::vector<Data> tables(arrays.size());
  std::ranges::transform(arrays, tables.begin(), [](const Data& array) { return table_of({array}); });
  return has_rows(table_of({actual}), tables);
}

Verdict joins_on(Device device, const std::vector<Data>& arrays) {
  return is_join_of(joined_on(device, arrays), arrays);
}

Verdict cuts_join_on(Device device, const Data& whole, const std::vector<Cut>& cuts) {
  std::vector<Data> slices(cuts.size());
  std::ranges::transform(cuts, slices.begin(), [&](Cut cut) { return slice(whole, cut.first, cut.length); });
  return is_join_of(cuts_joined_on(device, whole, cuts), slices);
}

Verdict crosses_both_ways(Device device, const Data& data, u64 misalignment = 0) {
  const PlacedArray near(Device::cpu(), data, misalignment);
  const Batch sent = to_device(near.schema, near.array.array, {device});
  if (sent.device() != device) return Verdict(false) << "it arrived on " << sent.device().name();
  if (Verdict same = is_join_of(sent, {data}); !same) return same << " on the device";
  const PlacedArray far(device, data, misalignment);
  const Batch brought = to_host(far.schema, far.array);
  if (brought.device() != Device::cpu()) return Verdict(false) << "it stayed on the device";
  return is_join_of(brought, {data}) << " on the host";
}

// As a producer that knows them does, at random depths.
void state_null_counts(Random& random, Data& data) {
  for (Data& child : data.children) state_null_counts(random, child);
  for (Data& values : data.dictionary) state_null_counts(random, values);
  if (data.format == "n" || random.one_in(2)) return;
  const Block& validity = data.buffers[0];
  data.null_count = 0;
  for (u64 bit = data.offset; !validity.empty() && bit < data.offset + data.length; ++bit)
    data.null_count += ~validity[bit / 8] >> bit % 8 & 1;
}

// So that small arrays go through the engine's threads and kernels.
live::Settings coding_everything() { return small_settings({.adapts = false}); }

live::Settings settings_of_seed(u64 seed) {
  return std::array{live::Settings{}, small_settings(), coding_everything()}[seed % 3];
}

Data random_table_type(Random& random) {
  if (random.one_in(4)) return random_type(random, "x", 3);
  Data table = structure("", 0, {});
  for (u64 left = random.below(4); left > 0; --left)
    table.children.push_back(random_type(random, fmt::format("c{}", left), 3));
  return table;
}

// Often whole bytes of a bitmap, which cross as they are.
u64 random_row_count(Random& random, u64 most) {
  const u64 rows = random.below(random.one_in(8) ? most : 40);
  return random.one_in(3) ? align_down(rows, 8) : rows;
}

Data lettered(const std::string& format, const Values& indices, const Texts& letters) {
  return table_of({with_dictionary(numbers("letter", format, indices), strings("", "u", letters))});
}

Data dictionary_of(const Batch& batch) { return read_batch(batch).children.at(0).dictionary.at(0); }

// Has a buffer of each kind that is rewritten on its way.
Data awkward_table(u64 rows, u64 seed) {
  const Texts texts = text_pattern("sentences").texts(rows + 3, seed);
  const Values noise = number_pattern("noise").values(rows + 3, 64, seed);
  const Values indices = values_of(rows + 3, [](u64 row, u64) { return row % 2; });
  return slice(table_of({with_nulls(strings("text", "u", texts), noise), strings("view", "vu", texts),
                         with_dictionary(numbers("code", "s", indices), numbers("", "l", {seed, 7}))}),
               3, rows);
}

TEST_P(Transfers, MoveBuffersOfAnySizeAtAnyAddress) {
  for (const u64 size : {u64{0}, u64{1}, u64{70}, u64{4099}, by_backend(300001, 20001, 40 * mebibyte + 1)}) {
    for (const unsigned width : {0U, 1U, 2U, 4U, 8U}) {
      const Block raw = shrinkable_bytes(size, std::max(width, 1U));
      const PlacedBytes source(Device::cpu(), raw, width);
      const PlacedBytes far(device(), size, (size + width) % 3);
      const PlacedBytes back(Device::cpu(), size, 8 - width);
      const u64 sent = to_device(source.span(), far.span(), {.device = device(), .width = width});
      ASSERT_EQ(far.read(), raw) << size << " " << width;
      const u64 brought = to_host(far.span(), back.span(), {.device = device(), .width = width});
      ASSERT_EQ(back.read(), raw) << size << " " << width;
      EXPECT_EQ(source.read(), raw);
      EXPECT_TRUE((sent == 0) == (size == 0) && (brought == 0) == (size == 0));
    }
  }
  EXPECT_EQ(to_device(std::span<const std::byte>(), std::span<std::byte>()), 0);
}

TEST_P(Transfers, RefuseBuffersThatDoNotFit) {
  Block near(16);
  const PlacedBytes far(device(), 16);
  const auto refuses = [](std::string_view words, std::span<std::byte> host, std::span<std::byte> on_device,
                          TransferOptions options = {device()}) {
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, words, [&] { to_device(host, on_device, options); }));
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, words, [&] { to_host(on_device, host, options); }));
  };
  refuses(": the host buffer has 16 bytes and the device buffer has 15", bytes_of_block(near),
          far.span().first(15));
  refuses("the width is 3", bytes_of_block(near), far.span(), {.device = device(), .width = 3});
  refuses("the host buffer is null", {static_cast<std::byte*>(nullptr), 16}, far.span());
  refuses("overlap", bytes_of_block(near).first(9), bytes_of_block(near).last(9), {Device::cpu()});
  if (GetParam() == Backend::cpu) return;
  refuses("the host buffer is in cuda:0's memory", far.span().first(8), far.span().last(8));
  refuses("the device buffer is in pageable host memory", bytes_of_block(near).first(8),
          bytes_of_block(near).last(8), {});
  refuses("which the CPU cannot address", bytes_of_block(near), far.span(), {Device::cpu()});
}

TEST_P(Transfers, KeepEveryLayoutWholeAndSliced) {
  const u64 rows = by_backend(2500, 100, 40000);
  const Data table = every_layout(rows).table;
  EXPECT_TRUE(crosses_both_ways(device(), table));
  EXPECT_TRUE(crosses_both_ways(device(), slice(table, 11, rows - 20), 1));
  EXPECT_TRUE(crosses_both_ways(device(), slice(table, rows, 0)));
  EXPECT_TRUE(cuts_join_on(device(), table, {{0, 16}, {16, 0}, {24, 11}, {3, 5}, {40, rows - 40}}));
}

TEST_P(Transfers, KeepRandomArraysBothWays) {
  for (u64 seed = 0; seed < by_backend(200, 30, 120) * test_scale(); ++seed) {
    Random random(seed);
    const live::ForcedSettings forced(settings_of_seed(seed));
    const Data type = random_table_type(random);
    Data data = random_array(random, type, random_row_count(random, by_backend(1000, 3000, 20000)));
    state_null_counts(random, data);
    ASSERT_TRUE(crosses_both_ways(device(), data, random.below(3))) << seed << " " << schema_text(data);
  }
}

TEST_P(Transfers, JoinRandomBatches) {
  for (u64 seed = 0; seed < by_backend(200, 30, 120) * test_scale(); ++seed) {
    Random random(seed);
    const live::ForcedSettings forced(settings_of_seed(seed));
    const Data type = random_table_type(random);
    std::vector<Data> batches;
    for (u64 left = 1 + random.below(5); left > 0; --left) {
      const bool repeats = !batches.empty() && random.one_in(4);
      batches.push_back(
          repeats ? batches.back()
                  : random_array(random, type, random_row_count(random, by_backend(1000, 3000, 20000))));
      state_null_counts(random, batches.back());
    }
    ASSERT_TRUE(joins_on(device(), batches)) << seed << " " << schema_text(type);
  }
}

TEST_P(Transfers, JoinRandomSlicesOfOneArray) {
  for (u64 seed = 0; seed < by_backend(200, 30, 120) * test_scale(); ++seed) {
    Random random(seed);
    const live::ForcedSettings forced(settings_of_seed(seed));
    Data whole = random_array(random, random_table_type(random), random.below(by_backend(300, 1000, 20000)));
    state_null_counts(random, whole);
    std::vector<Cut> cuts(1 + random.below(6));
    for (Cut& cut : cuts) {
      cut.first = random.below(whole.length + 1);
      cut.length = std::min(random_row_count(random, whole.length + 1), whole.length - cut.first);
    }
    ASSERT_TRUE(cuts_join_on(device(), whole, cuts)) << seed << " " << schema_text(whole);
  }
}

TEST_P(Transfers, GiveTheVeryBytesOfALoad) {
  const auto batch = [](u64 rows) {
    const Values noise = number_pattern("noise").values(rows, 64, rows);
    return table_of(
        {numbers("flag", "b", noise), numbers("price", "d:38,2", noise),
         list("words", "+l", Values(rows, 2), strings("", "U", text_pattern("sentences").texts(2 * rows))),
         lettered("c", Values(rows, 1), {"a", std::to_string(rows)}).children[0]});
  };
  const std::vector<Data> batches{batch(16), batch(77), slice(batch(30), 9, 20)};
  const Batch loaded = open_packed(pack_batches(batches)).load({Device::cpu()});
  const Batch joined = joined_on(device(), batches);
  EXPECT_TRUE(same_bytes(read_batch(joined), read_batch(loaded)));
  EXPECT_EQ(joined.bytes(), loaded.bytes());
  EXPECT_EQ(joined.rows(), 113);
}

TEST_P(Transfers, KeepTheEmptyAndTheAllNull) {
  const Data nulls = with_nulls(strings("null", "u", Texts(100, "junk")), Values(100, 0));
  const Data no_entries =
      with_dictionary(with_nulls(numbers("codes", "i", {77, 78}), {0, 0}), strings("", "u", {}));
  const Data no_buffers{"bare", "U", 0, {{}, {}, {}}};
  for (const Data& data :
       {nulls, no_entries, no_buffers, structure("", 5, {}), strings("empty", "z", Texts(9))}) {
    EXPECT_TRUE(crosses_both_ways(device(), data)) << data.name;
    EXPECT_TRUE(joins_on(device(), {data, data})) << data.name;
  }
  const Data table = every_layout(8).table;
  EXPECT_TRUE(is_join_of(cuts_joined_on(device(), table, {}), {slice(table, 0, 0)}));
}

TEST_P(Transfers, KeepTheDeepestNesting) {
  Data data = strings("", "vu", {"a string that is not inline", "b"});
  for (u32 depth = 0; depth < max_nesting; ++depth)
    data = depth % 2 == 0 ? list("", "+l", {2, 0}, data) : with_nulls(structure("", 2, {data}), {1, 0});
  EXPECT_TRUE(crosses_both_ways(device(), data));
  EXPECT_TRUE(joins_on(device(), {data, slice(data, 1, 1), data}));
}

TEST(TransfersOnTheCpu, LowerOffsetsAndCountNullsInParts) {
  constexpr u64 rows = 300000;
  EXPECT_TRUE(crosses_both_ways(Device::cpu(), slice(strings("", "u", Texts(rows, "ab")), 1, rows - 1)));

  constexpr u64 bytes = mebibyte + 1;
  const Data flags{"", "b", 8 * bytes, {Block(bytes, 0b11011111), Block(bytes, 0b00000100)}};
  const Data joined = read_batch(cuts_joined_on(Device::cpu(), flags, {{2, 8 * bytes - 8}, {2, 8}}));
  EXPECT_EQ(joined.null_count, bytes);
  EXPECT_TRUE(joined.buffers == (std::vector{Block(bytes, 0b11110111), Block(bytes, 0b00000001)}));
}

TEST(TransfersOnTheCpu, SendOnlyTheRowsOfASlice) {
  const Data words = strings("", "u", Texts(4000, "word"));
  const Data few = slice(table_of({list("lists", "+L", Values(2000, 2), words)}), 1501, 4);
  const PlacedArray input(Device::cpu(), few);
  constexpr u64 bytes = 5 * sizeof(i64) + 9 * sizeof(i32) + 8 * 4;
  EXPECT_EQ(to_device(input.schema, input.array.array, {Device::cpu()}).stored_bytes(), bytes);
  EXPECT_EQ(to_host(input.schema, input.array).stored_bytes(), bytes);
}

TEST_P(Transfers, WidenListsWhoseOffsetsWouldOverflow) {
  constexpr u64 most = INT32_MAX;
  const auto lists = [](const Values& lengths) {
    const u64 items = std::accumulate(lengths.begin(), lengths.end(), u64{0});
    return table_of({list("lists", "+l", lengths, {"", "n", items})});
  };
  EXPECT_EQ(read_batch(joined_on(device(), {lists({most - 1}), lists({1})})).children[0].format, "+l");
  const Data joined =
      read_batch(joined_on(device(), {lists({most}), slice(lists({5, 0, 2}), 1, 2)})).children[0];
  EXPECT_EQ(joined.format, "+L");
  EXPECT_EQ(joined.buffers[1], block_of({0, most, most, most + 2}, 8));
  EXPECT_EQ(joined.children[0].length, most + 2);

  const Data maps =
      table_of({list("maps", "+m", {most}, structure("", most, {{"", "n", most}, {"", "n", most}}))});
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "column 'maps': its maps have too many entries", [&] {
    joined_on(device(), {maps, maps});
  }));
}

TEST_P(Transfers, WidenOnlyAHugeColumnOfText) {
  const u64 rows = is_huge() ? 16 * kibibyte : 2;
  constexpr u64 row_bytes = kibibyte;
  constexpr u64 batches = 129;
  const Data text =
      strings("", "u", texts_of(rows, [](u64 row, u64) { return noise_bytes(row_bytes, row); }));
  const Data joined = read_batch(cuts_joined_on(device(), text, std::vector(batches, Cut{0, rows})));
  EXPECT_EQ(joined.format, is_huge() ? "U" : "u");
  const Values offsets = values_of(batches * rows + 1, [](u64 row, u64) { return row * row_bytes; });
  EXPECT_TRUE(joined.buffers[1] == block_of(offsets, is_huge() ? 8 : 4));
  ASSERT_EQ(joined.buffers[2].size(), batches * rows * row_bytes);
  for (u64 batch = 0; batch < batches; ++batch)
    ASSERT_EQ(
        std::memcmp(&joined.buffers[2][batch * rows * row_bytes], text.buffers[2].data(), rows * row_bytes),
        0);
}

TEST_P(Transfers, KeepOneHugeString) {
  const std::string text(by_backend(2 * mebibyte, 30000, 100 * mebibyte), 'z');
  EXPECT_TRUE(crosses_both_ways(device(), strings("", "u", {"a", text, ""})));
}

TEST_P(Transfers, SendWhatBatchesShareOnce) {
  const Data letters = lettered("c", {0, 2, 1}, {"a", "b", "a"});
  EXPECT_EQ(dictionary_of(cuts_joined_on(device(), letters, {{0, 1}, {1, 2}})).length, 3);
  EXPECT_EQ(dictionary_of(joined_on(device(), {letters, letters, letters})).length, 3);
  EXPECT_EQ(dictionary_of(joined_on(device(), {slice(letters, 0, 0)})).length, 3);

  const Data views = strings("", "vu", Texts(6, "a string that is not inline"));
  const Data joined = read_batch(cuts_joined_on(device(), views, {{0, 2}, {2, 0}, {2, 4}}));
  EXPECT_TRUE(joined.buffers == views.buffers);
}

TEST_P(Transfers, MergeDictionariesAsPackDoes) {
  const std::vector<Data> batches{lettered("c", {1, 0}, {"a", "b"}),
                                  lettered("c", {0, 1, 2}, {"c", "b", "d"}), lettered("c", {1}, {"a", "b"})};
  const Data merged = read_batch(joined_on(device(), batches)).children[0];
  EXPECT_EQ(merged.buffers[1], (Block{1, 0, 2, 1, 3, 1}));
  EXPECT_TRUE(is_same_array(merged.dictionary[0], strings("", "u", {"a", "b", "c", "d"})));

  const auto counted = [](u64 first, u64 entries) {
    return lettered("c", {entries - 1},
                    texts_of(entries, [=](u64 row, u64) { return std::to_string(first + row); }));
  };
  EXPECT_TRUE(joins_on(device(), {counted(0, 100), counted(28, 100)}));
  EXPECT_TRUE(fails_with(ErrorCode::unsupported,
                         "column 'letter': the batches' dictionaries together hold more than the 128", [&] {
                           joined_on(device(), {counted(0, 100), counted(29, 100)});
                         }));

  const auto ordered = [](const Texts& letters) {
    Data table = lettered("i", {1}, letters);
    table.children[0].flags |= ARROW_FLAG_DICTIONARY_ORDERED;
    return table;
  };
  EXPECT_TRUE(joins_on(device(), {ordered({"a", "b"}), ordered({"b", "c"})}));
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "disagree on the order", [&] {
    joined_on(device(), {ordered({"b", "c"}), ordered({"a", "b"})});
  }));
}

TEST_P(Transfers, RefuseMalformedArrays) {
  const auto refuses = [](const std::string& words, const Data& column) {
    Data named = column;
    named.name = "bad";
    const Data table = structure("", column.length, {named});
    const std::string message = "column 'bad': invalid Arrow array: " + words;
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, message, [&] { joined_on(device(), {table}); }));
    const PlacedArray far(device(), table);
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, message, [&] { to_host(far.schema, far.array); }));
  };
  const Data words = numbers("", "i", Values(200, 1));
  refuses("offsets decrease", {"", "z", 2, {{}, block_of({3, 3, 2}, 4), Block(4)}});
  refuses("offsets decrease", {"", "z", 1, {{}, block_of({0, ~u64{0}}, 4), Block(4)}});
  refuses("a buffer is missing", {"", "z", 1, {{}, block_of({0, 4}, 4), {}}});
  refuses("a buffer is missing", {"", "vz", 1, {{}, Block(16), Block(20), {}}});
  refuses("a buffer has a negative size", {"", "vz", 1, {{}, Block(16), Block(20), block_of({~u64{0}}, 8)}});
  refuses("too few buffers", {"", "l", 1, {{}}});
  refuses("too many rows", slice(numbers("", "l", {1}), u64{1} << 61, 1));
  refuses("a child is too short", list("", "+l", {150, 51}, words));
  refuses("a child is too short", {"", "+w:2", 101, {{}}, {words}});
  Data overcounted = with_nulls(words, Values(200, 0));
  overcounted.null_count = 201;
  refuses("more nulls than rows", overcounted);

  PlacedArray input(Device::cpu(), table_of({words}));
  const auto send = [&] { to_device(input.schema, input.array.array, {device()}); };
  input.array.array.children = nullptr;
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "a child is missing", send));
  input.schema.children = nullptr;
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "a field is missing", send));
  input.array.array.release = nullptr;
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "already released", send));
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "column 'either': union", [] {
    joined_on(device(), {structure("", 0, {{"either", "+us:"}})});
  }));
  EXPECT_TRUE(
      fails_with(ErrorCode::invalid_argument, "null or already released", [] { to_device(nullptr); }));
}

TEST_P(Transfers, CheckTheEntriesThatAJoinFollows) {
  const auto refuses = [](std::string_view words, const Data& first, const Data& second) {
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, words, [&] {
      joined_on(device(), {first, second});
    }));
  };
  const Data letters = lettered("c", {0}, {"a", "b"});
  const std::string outside = "column 'letter': invalid Arrow array: an index is outside its dictionary";
  refuses(outside, letters, lettered("c", {0, 1}, {"b"}));
  refuses(outside, letters, lettered("c", {~u64{0}}, Texts(300, "b")));
  Data wild = lettered("c", {0}, {"c", "d"});
  wild.children[0].dictionary[0] = {"", "u", 2, {{1}, block_of({0, 1000, 2}, 4), Block(2)}};
  refuses("column 'letter': invalid Arrow array: offsets decrease", letters, wild);
  refuses("batch 1: invalid Arrow array: the wrong number of children", letters, structure("", 1, {}));

  const Data good = strings("", "vz", {"a string that is not inline"});
  const Data stray{"", "vz", 1, {{}, block_of({13, 0, 1, 0}, 4), Block(20), block_of({20}, 8)}};
  refuses("a view is out of range", good, stray);
  EXPECT_TRUE(joins_on(device(), {good, with_nulls(stray, {0})}));
}

// Damages what a transfer could check: all but the sizes of buffers, which Arrow does not state.
void damage_entries(Random& random, Data& data) {
  for (Data& child : data.children) damage_entries(random, child);
  for (Data& values : data.dictionary) damage_entries(random, values);
  if (random.one_in(12)) data.length = random.below(data.length + 1);
  if (data.buffers.size() < 2 || !random.one_in(3)) return;
  if (random.one_in(8)) data.buffers[random.below(data.buffers.size())].clear();
  const Type type = parse_type(data.format);
  Block& entries = data.buffers[1];
  if (entries.empty()) return;
  if (type.layout != Layout::binary) {
    entries[random.below(entries.size())] = random.next();
  } else {
    const u64 entry = random.below(entries.size() / type.width);
    store_at<u32>(&entries[entry * type.width], random.below(data.buffers[2].size() + 1));
  }
}

// The sanitizers judge the accesses.
TEST(TransfersOnTheCpu, StayWithinDamagedArrays) {
  u64 refusals = 0;
  for (u64 seed = 0; seed < 300 * test_scale(); ++seed) {
    Random random(seed);
    const Data plain = random_type(random, "x", 3);
    const Data type = seed % 2 == 0 ? plain : with_dictionary({"x", "i"}, plain);
    std::vector<Data> batches{random_array(random, type, 9), random_array(random, type, 9)};
    for (Data& batch : batches) damage_entries(random, batch);
    const PlacedArray far(Device::cpu(), batches[0]);
    for (const auto& error : {error_of([&] { joined_on(Device::cpu(), batches); }),
                              error_of([&] { to_host(far.schema, far.array); })}) {
      ASSERT_TRUE(!error || error->code() == ErrorCode::invalid_argument) << seed << " " << error->what();
      refusals += error ? 1 : 0;
    }
  }
  EXPECT_GT(refusals, 50);
}

TEST_P(Transfers, NameTheCauseWhenTheStreamFails) {
  ArrowArrayStream stream = stream_of({awkward_table(5, 1), awkward_table(5, 2)}, "the disk\nis gone");
  EXPECT_TRUE(
      fails_with(ErrorCode::io, "to_device: the disk\\x0ais gone", [&] { to_device(&stream, {device()}); }));
  EXPECT_EQ(stream.release, nullptr);
  ArrowArrayStream unread = stream_of({awkward_table(5, 1)});
  EXPECT_TRUE(fails_with(ErrorCode::no_device, "cuda:99", [&] { to_device(&unread, {Device::cuda(99)}); }));
  EXPECT_EQ(unread.release, nullptr);
}

TEST_P(Transfers, StopBetweenBatches) {
  static std::stop_source source;
  static u64 asked;
  static decltype(ArrowArrayStream::get_next) next;
  source = {};
  asked = 0;
  ArrowArrayStream stream = stream_of(std::vector(5, awkward_table(5, 1)));
  next = std::exchange(stream.get_next, [](ArrowArrayStream* self, ArrowArray* out) {
    if (++asked == 2) source.request_stop();
    return next(self, out);
  });
  const TransferOptions options{.device = device(), .stop = source.get_token()};
  EXPECT_TRUE(fails_with(ErrorCode::cancelled, "cancelled", [&] { to_device(&stream, options); }));
  EXPECT_EQ(asked, 2);
  const PlacedBytes far(device(), 0);
  EXPECT_TRUE(fails_with(ErrorCode::cancelled, "cancelled", [&] { to_host(far.span(), {}, options); }));
}

// At each of a transfer's allocations in turn, the allocator refuses, throws or asks for a stop.
void expect_no_leak_from(Device side, const std::function<Batch(const TransferOptions&)>& transfer) {
  constexpr u64 plenty = 100;
  const auto allocator = std::make_shared<RationedAllocator>(side);
  allocator->left = plenty;
  transfer({.allocator = allocator});
  const u64 blocks = plenty - allocator->left;
  ASSERT_GT(blocks, 5);
  for (u64 ration = 0; ration < blocks; ++ration) {
    std::stop_source source;
    const auto run = [&](std::function<void()> when_gone) {
      allocator->left = ration;
      allocator->when_gone = std::move(when_gone);
      transfer({.allocator = allocator, .stop = source.get_token()});
    };
    EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "the allocator refused", [&] { run(nullptr); }));
    EXPECT_THROW(run([] { throw std::range_error("the allocator's own"); }), std::range_error);
    EXPECT_TRUE(fails_with(ErrorCode::cancelled, "cancelled", [&] { run([&] { source.request_stop(); }); }));
    ASSERT_TRUE(allocator->blocks.empty()) << ration;
  }
}

TEST_P(Transfers, FreeEverythingAndKeepTheSourceWhenCutShort) {
  const live::ForcedSettings forced(coding_everything());
  const Data table = awkward_table(30, 1);
  const PlacedArray near(Device::cpu(), table);
  const PlacedArray far(device(), table);
  expect_no_leak_from(device(), [&](TransferOptions options) {
    options.device = device();
    return to_device(near.schema, near.array.array, options);
  });
  expect_no_leak_from(device(), [&](TransferOptions options) {
    options.device = device();
    ArrowArrayStream stream = stream_of({table, awkward_table(30, 2)});
    return to_device(&stream, options);
  });
  expect_no_leak_from(
      Device::cpu(), [&](const TransferOptions& options) { return to_host(far.schema, far.array, options); });
  EXPECT_TRUE(is_join_of(to_host(near.schema, near.array), {table}));
  EXPECT_TRUE(is_join_of(to_host(far.schema, far.array), {table}));
}

TEST_P(Transfers, GiveEachBufferAPaddedBlockThatOutlivesTheBatch) {
  const live::ForcedSettings untuned({});  // or pieces might land in a block from the allocator too
  const auto allocator = std::make_shared<RationedAllocator>(device());
  allocator->left = 3;
  ArrowArrayStream stream =
      stream_of(std::vector(4, table_of({numbers("", "c", {1}), strings("", "u", {"a"})})));
  ArrowDeviceArray exported;
  to_device(&stream, {.device = device(), .allocator = allocator}).export_array(&exported);
  ASSERT_EQ(allocator->blocks.size(), 3);
  for (const auto& [address, block] : allocator->blocks) EXPECT_EQ(block.span().size(), memory_alignment);
  exported.array.release(&exported.array);
  EXPECT_TRUE(allocator->blocks.empty());
}

using TransfersOnAGpu = BackendTest;
ZIPFLOW_ON_GPUS(TransfersOnAGpu);

TEST_P(TransfersOnAGpu, RewriteLongBuffersInParts) {
  const live::ForcedSettings forced(coding_everything());
  const u64 rows = by_backend(0, 5000, 200000);
  const u64 indices = by_backend(0, 150000, 3000000);
  const auto flagged = [&](const Texts& letters) {
    const Values noise = values_of(indices + 1, [](u64, u64 bits) { return bits % 2; });
    return slice(with_nulls(lettered("s", noise, letters).children[0], noise), 1, indices);
  };
  EXPECT_TRUE(joins_on(device(), {flagged({"a", "b"}), flagged({"b", "c"})}));
  EXPECT_TRUE(joins_on(device(), {awkward_table(rows + 1, 1), awkward_table(rows, 2)}));

  Data damaged = flagged({"b", "c"});
  damaged.buffers[0].clear();
  damaged.buffers[1][indices] = 2;
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "outside its dictionary", [&] {
    joined_on(device(), {flagged({"a", "b"}), damaged});
  }));
}

TEST_P(TransfersOnAGpu, RefuseArraysAndBlocksOnTheWrongSide) {
  const Data table = table_of({strings("text", "u", {"a"})});
  PlacedArray near(Device::cpu(), table);
  PlacedArray far(device(), table);
  const std::string on_gpu = "column 'text': a buffer of the array is in cuda:0's memory";
  EXPECT_TRUE(
      fails_with(ErrorCode::invalid_argument, on_gpu, [&] { to_device(far.schema, far.array.array); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, on_gpu,
                         [&] { to_host(far.schema, far.array, {Device::cpu()}); }));
  const auto allocator = std::make_shared<RationedAllocator>(Device::cpu());
  allocator->left = 1;
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "the allocator's block is in pageable host memory",
                         [&] { to_device(near.schema, near.array.array, {.allocator = allocator}); }));
  near.array.device_type = ARROW_DEVICE_CUDA;
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "is in pageable host memory",
                         [&] { to_host(near.schema, near.array); }));
  far.array.device_type = ARROW_DEVICE_METAL;
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "neither the CPU nor CUDA",
                         [&] { to_host(far.schema, far.array); }));
}

// Offsets that a busy stream writes late, on the GPU or in pinned memory. Until then they are zeros.
class LateOffsets {
 public:
  LateOffsets(bool pinned, u64 delay)
      : card_(Card::open(0)),
        offsets_(Device::cuda(), lists.buffers[1]),
        busy_(Device::cuda(), std::max<u64>(delay, 1)),
        late_(pinned ? card_->allocate_pinned(bytes()) : card_->allocate(bytes(), nullptr)) {
    PlacedBytes::write_to(Device::cuda(), {reinterpret_cast<std::byte*>(late_.get()), bytes()},
                          Block(bytes()));
    input.array.array.buffers[1] = late_.get();
    for (u64 left = delay == 0 ? 20000 : 100; left > 0; --left)
      card_->gpu().clear(busy_.span().data(), busy_.span().size(), producer.get());
    card_->gpu().copy(late_.get(), offsets_.span().data(), bytes(), producer.get());
    written = record_event(card_->gpu(), producer.get());
  }
  ~LateOffsets() { drain(card_->gpu(), producer.get()); }

  const Data lists = list("", "+l", {2, 3}, {"", "n", 5});
  PlacedArray input{Device::cpu(), lists};
  const OwnedStream producer = make_stream(Card::open(0)->gpu());
  OwnedEvent written;

 private:
  u64 bytes() const { return lists.buffers[1].size(); }

  std::shared_ptr<Card> card_;
  PlacedBytes offsets_;
  PlacedBytes busy_;
  Memory late_;
};

TEST_P(TransfersOnAGpu, WaitForTheSyncEventAndForTheStream) {
  const u64 delay = by_backend(0, 0, 256 * mebibyte);
  for (const ArrowDeviceType type : {ARROW_DEVICE_CUDA, ARROW_DEVICE_CUDA_HOST, ARROW_DEVICE_CUDA_MANAGED}) {
    for (const bool by_event : {true, false}) {
      LateOffsets late(type != ARROW_DEVICE_CUDA, delay);
      Event event = late.written.get();
      late.input.array.device_type = type;
      late.input.array.sync_event = by_event ? &event : nullptr;
      const TransferOptions options{.stream = by_event ? nullptr : late.producer.get()};
      EXPECT_TRUE(is_join_of(to_host(late.input.schema, late.input.array, options), {late.lists}))
          << type << by_event;
    }
  }
  const LateOffsets late(true, delay);
  EXPECT_TRUE(is_join_of(
      to_device(late.input.schema, late.input.array.array, {.stream = late.producer.get()}), {late.lists}));
}

TEST(TransfersOnAFakeGpu, RefuseOffsetsThatPassTheEndOfTheirBlock) {
  const FakeCard card;
  const PlacedArray far(Device::cuda(), {"", "z", 1, {{}, block_of({0, INT32_MAX}, 4), Block(4)}});
  EXPECT_TRUE(
      fails_with(ErrorCode::invalid_argument, "ends beyond", [&] { to_host(far.schema, far.array); }));
}

void expect_no_leak_whichever_call_fails(const live::Settings& settings) {
  const live::ForcedSettings forced(settings);
  const FakeCard card;
  const Data table = awkward_table(20, 1);
  const PlacedArray far(Device::cuda(), table);
  const auto there_and_back = [&] {
    joined_on(Device::cuda(), {table, awkward_table(20, 2)}).to_cpu();
    to_host(far.schema, far.array);
  };
  there_and_back();
  const FakeCounters before = card->counters;
  u64 failures = 0;
  for (bool reached = true; reached;) {
    card->failing_call = card->counters.calls + failures + 1;
    const std::optional<Error> error = error_of(there_and_back);
    reached = card->counters.calls >= card->failing_call;
    ASSERT_TRUE(!error || (reached && error->code() == ErrorCode::device)) << error->what();
    ASSERT_EQ(card->counters.device_bytes, before.device_bytes) << failures;
    ASSERT_EQ(card->counters.open_events, before.open_events) << failures;
    ++failures;
  }
  EXPECT_GT(failures, 10);
  card->failing_call = 0;
  EXPECT_TRUE(is_join_of(to_host(far.schema, far.array), {table}));
}

TEST(TransfersOnAFakeGpu, LeakNothingWhicheverCallFails) {
  expect_no_leak_whichever_call_fails({});
  expect_no_leak_whichever_call_fails(coding_everything());
}

}  // namespace
}  // namespace zipflow::testing
