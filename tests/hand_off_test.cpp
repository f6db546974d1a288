// What a load hands over: the Arrow C Device contract, and the types that columns arrive as.
#include "runtime/work.hpp"
#include "support/harness.hpp"

namespace zipflow::testing {
namespace {

using HandOff = BackendTest;

Sample three_groups() {
  Sample sample;
  sample.options.row_group_rows = 2;
  sample.add(numbers("x", "i", {1, 2, 3, 4, 5}), "bitpack");
  sample.add(strings("y", "u", {"a", "bc", "", "def", "g"}), "plain(lengths(bitpack))");
  return sample;
}

Block host_copy(Device device, const void* address, u64 size) {
  Block bytes(size);
  if (device == Device::cpu()) {
    std::memcpy(bytes.data(), address, size);
    return bytes;
  }
  Gpu& gpu = Card::open(device.index)->gpu();
  gpu.copy(bytes.data(), address, size, nullptr);
  gpu.finish_stream(nullptr);
  return bytes;
}

void expect_on_device(const ArrowDeviceArray& exported, Device device) {
  EXPECT_EQ(exported.device_type, device == Device::cpu() ? ARROW_DEVICE_CPU : ARROW_DEVICE_CUDA);
  EXPECT_EQ(exported.device_id, device == Device::cpu() ? -1 : device.index);
  EXPECT_TRUE(exported.sync_event == nullptr);
  for (const i64 word : exported.reserved) EXPECT_EQ(word, 0);
}

// A consumer's struct may hold anything beforehand.
ArrowDeviceArray junk_array() {
  ArrowDeviceArray exported;
  std::memset(&exported, 0xa5, sizeof exported);
  return exported;
}

TEST_P(HandOff, AChildOutlivesItsParentTheBatchAndTheTable) {
  ArrowDeviceArray exported = junk_array();
  open_packed(pack_sample(three_groups())).load({.device = device()}).export_array(&exported);
  expect_on_device(exported, device());

  ArrowArray child = *exported.array.children[1];
  exported.array.children[1]->release = nullptr;
  exported.array.release(&exported.array);
  EXPECT_TRUE(exported.array.release == nullptr);
  EXPECT_EQ(host_copy(device(), child.buffers[1], 24), block_of({0, 1, 3, 3, 6, 7}, 4));
  EXPECT_EQ(host_copy(device(), child.buffers[2], 7), (Block{'a', 'b', 'c', 'd', 'e', 'f', 'g'}));
  child.release(&child);
  EXPECT_TRUE(child.release == nullptr);
}

TEST_P(HandOff, AStreamOutlivesItsTableAndEndsWithAReleasedArray) {
  ArrowDeviceArrayStream stream;
  open_packed(pack_sample(three_groups()))
      .batches({.device = device(), .columns = {{"x"}}})
      .export_stream(&stream);
  EXPECT_EQ(stream.device_type, device() == Device::cpu() ? ARROW_DEVICE_CPU : ARROW_DEVICE_CUDA);
  ArrowSchema schema;
  ASSERT_EQ(stream.get_schema(&stream, &schema), 0);
  std::vector<ArrowDeviceArray> arrays(5, junk_array());
  for (ArrowDeviceArray& next : arrays) ASSERT_EQ(stream.get_next(&stream, &next), 0);
  stream.release(&stream);
  EXPECT_TRUE(stream.release == nullptr);

  ASSERT_EQ(schema.n_children, 1);
  EXPECT_STREQ(schema.children[0]->name, "x");
  schema.release(&schema);
  EXPECT_TRUE(arrays[3].array.release == nullptr && arrays[4].array.release == nullptr);
  for (u64 i = 0; i < 3; ++i) {
    ArrowArray& array = arrays[i].array;
    expect_on_device(arrays[i], device());
    EXPECT_EQ(host_copy(device(), array.children[0]->buffers[1], 4), block_of({1 + 2 * i}, 4));
    array.release(&array);
  }
}

TEST_P(HandOff, AStreamReportsErrorsThroughItsMessage) {
  ArrowDeviceArrayStream stream;
  open_packed(pack_sample(three_groups()))
      .batches({.device = device(), .memory_limit = 1})
      .export_stream(&stream);
  ArrowDeviceArray next = junk_array();
  EXPECT_EQ(stream.get_next(&stream, &next), ENOMEM);
  EXPECT_TRUE(next.array.release == nullptr);
  EXPECT_NE(std::string(stream.get_last_error(&stream)).find("over the memory limit"), std::string::npos);
  stream.release(&stream);
}

TEST_P(HandOff, NoExceptionCrossesAStream) {
  struct Throwing final : Allocator {
    void* allocate(std::size_t, Stream) override { throw std::runtime_error("the pool is closed"); }
    void deallocate(void*, std::size_t, Stream) noexcept override {}
  };
  ArrowDeviceArrayStream stream;
  const LoadOptions options{.device = device(), .allocator = std::make_shared<Throwing>()};
  open_packed(pack_sample(three_groups())).batches(options).export_stream(&stream);
  ArrowDeviceArray next;
  EXPECT_EQ(stream.get_next(&stream, &next), EIO);
  EXPECT_STREQ(stream.get_last_error(&stream), "the pool is closed");
  stream.release(&stream);
}

TEST_P(HandOff, DecimalsNarrowOnlyWhereTheWholeTableFits) {
  constexpr u64 limit = 1'000'000'000'000'000'000;
  Sample sample;
  sample.options.row_group_rows = 1;
  sample.add(numbers("by type", "d:15,2", {1, 0 - u64{2}}), "bitpack");
  sample.add(numbers("by value", "d:70,3,256", {limit - 1, 1 - limit}), "bitpack");
  sample.add(numbers("too large", "d:38,0", {1, limit}), "bitpack");
  sample.add({"two words", "d:38,0", 2, {{}, block_of({1, 0, 1, 1}, 8)}}, "bitpack");
  const Table table = open_packed(pack_sample(sample));
  EXPECT_TRUE(has_rows(load(table, {.narrow_decimals = true}), {sample.table}));
  Texts formats;
  for (const Data& column : load(table, {.row_groups = {{0}}, .narrow_decimals = true}).children) {
    formats.push_back(column.format);
  }
  EXPECT_EQ(formats, (Texts{"d:15,2,64", "d:18,3,64", "d:38,0", "d:38,0"}));
}

TEST_P(HandOff, ViewsCanArriveAsOffsets) {
  Sample sample;
  sample.add(structure("s", 50, {strings("text", "vu", text_pattern("words").texts(50))}),
             "plain(lengths(bitpack))");
  const Data loaded = load(open_packed(pack_sample(sample)), {.views_as_offsets = true});
  EXPECT_EQ(loaded.children[0].children[0].format, "u");
  EXPECT_TRUE(has_rows(loaded, {sample.table}));
}

// Three row groups of one row of 2^30 items. Nulls take no memory.
constexpr u64 many_items = u64{1} << 30;

Table overflowing(const std::string& format, const Data& items) {
  const Data batch = table_of({list("x", format, {many_items}, items)});
  return open_packed(pack_batches({batch, batch, batch}, {.row_group_rows = 1}));
}

TEST_P(HandOff, ListsThatWouldOverflowWidenOrComeInBatches) {
  const Table table = overflowing("+l", {"item", "n", many_items});
  const Data whole = load(table).children[0];
  EXPECT_EQ(whole.format, "+L");
  EXPECT_EQ(whole.buffers[1], block_of({0, many_items, 2 * many_items, 3 * many_items}, 8));

  BatchReader reader = table.batches({.device = device(), .memory_limit = mebibyte});
  u64 batches = 0;
  for (; const std::optional<Batch> batch = reader.next(); ++batches) {
    const Data part = read_batch(*batch).children[0];
    EXPECT_EQ(part.format, "+l");
    EXPECT_EQ(part.buffers[1], block_of({0, many_items}, 4));
  }
  EXPECT_EQ(batches, 3U);
}

TEST_P(HandOff, MapsThatWouldOverflowAskForBatches) {
  const Table table = overflowing(
      "+m", structure("entries", many_items, {{"key", "n", many_items}, {"value", "n", many_items}}));
  EXPECT_TRUE(
      fails_with(ErrorCode::unsupported, "column 'x': its maps", [&] { table.load({.device = device()}); }));
  EXPECT_EQ(table.batches({.device = device(), .memory_limit = mebibyte}).next().value().rows(), 1U);
}

// One row group loaded many times over. Only a real GPU has the speed to pass 4 GiB.
TEST_P(HandOff, HugeBuffersAreRightToTheirEnd) {
  constexpr u64 rows = 4 * tile_size;
  constexpr u64 text_bytes = 32;
  const u64 repeats = by_backend(3, 2, 17'000);
  const Values values = number_pattern("small signed").values(rows, 64);
  const Texts texts = texts_of(rows, [](u64, u64 noise) { return noise_bytes(text_bytes, noise % 2); });
  Sample sample;
  sample.add(numbers("number", "d:76,0,256", values), "for(bitpack)");
  sample.add(strings("text", "Z", texts), "dict(plain(lengths(bitpack)), bitpack)");
  ArrowDeviceArray exported;
  open_packed(pack_sample(sample))
      .load({.device = device(), .row_groups = std::vector<std::size_t>(repeats, 0)})
      .export_array(&exported);

  const auto ends_with = [&](int column, int buffer, u64 size, const Block& expected) {
    const auto* bytes = static_cast<const u8*>(exported.array.children[column]->buffers[buffer]);
    return host_copy(device(), bytes + size - expected.size(), expected.size()) == expected;
  };
  const u64 all_rows = repeats * rows;
  EXPECT_TRUE(ends_with(0, 1, all_rows * 32, sample.table.children[0].buffers[1]));
  EXPECT_TRUE(ends_with(1, 1, (all_rows + 1) * sizeof(u64), block_of({all_rows * text_bytes}, sizeof(u64))));
  EXPECT_TRUE(ends_with(1, 2, all_rows * text_bytes, sample.table.children[1].buffers[2]));
  exported.array.release(&exported.array);
}

ZIPFLOW_ON_EVERY_BACKEND(HandOff);

TEST(Selecting, TextWidensAtExactlyTwoGibibytes) {
  const Texts texts{noise_bytes(mebibyte, 1)};
  const Packed packed = pack_batches({table_of({strings("u", "u", texts), strings("z", "z", texts)})});
  const auto source = Source::open({reinterpret_cast<const u8*>(packed.data()), packed.size()}, nullptr);
  const auto formats_for = [&](std::size_t repeats) {
    const LoadOptions options{.row_groups = std::vector<std::size_t>(repeats, 0)};
    const Field schema = sketch_work(source->footer(), select(source->footer(), options)).schema;
    return schema.children[0].format + schema.children[1].format;
  };
  EXPECT_EQ(formats_for(2047), "uz");
  EXPECT_EQ(formats_for(2048), "UZ");
}

TEST(Selecting, WhatIsNotThereIsNamed) {
  const Data x = numbers("x", "i", {1});
  const Table table = open_packed(pack_batches({table_of({x, x, numbers("y", "i", {2})})}));
  const auto refuses = [&](std::string_view words, const LoadOptions& options) {
    return fails_with(ErrorCode::invalid_argument, words, [&] { load_on_cpu(table, options); });
  };
  EXPECT_TRUE(refuses("unknown column 'z\\x0a'; the columns are x, x, y", {.columns = {{"z\n"}}}));
  EXPECT_TRUE(refuses("2 columns are named 'x'", {.columns = {{"x"}}}));
  EXPECT_TRUE(refuses("there is no row group 1", {.row_groups = {{1}}}));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "no column 3", [&] { table.describe(3, 0); }));
  EXPECT_TRUE(
      fails_with(ErrorCode::no_device, "cuda:999", [&] { table.load({.device = Device::cuda(999)}); }));
}

// The fake GPU runs streams in a random order, and really frees a block when its turn comes.
TEST(Lending, ABlockOutlastsTheWorkOfEveryStream) {
  constexpr std::size_t size = 4096;
  constexpr int steps_before_the_read = 50;
  const FakeCard card;
  card->laziness = 1000;
  const std::vector<std::byte> values(size, std::byte{7});
  std::vector<std::byte> seen(size);
  LendingAllocator allocator(Device::cuda());
  const OwnedStream consumer = make_stream(*card.gpu());
  std::byte* block = nullptr;
  {
    const OwnedStream producer = make_stream(*card.gpu());
    block = static_cast<std::byte*>(allocator.allocate(size, producer.get()));
    zipflow::copy(values, {block, size}, Device::cuda(), producer.get());
    allocator.lend();
  }
  EXPECT_EQ(locate(block), Device::cuda());
  for (int step = 0; step < steps_before_the_read; ++step) card->launch(consumer.get(), [] {});
  card->copy(seen.data(), block, size, consumer.get());

  allocator.deallocate(block, size, nullptr);
  finish(Device::cuda(), Card::open(0)->freeing_stream());
  EXPECT_EQ(seen, values);
  EXPECT_EQ(card->counters.device_bytes, 0);
}

TEST(Lending, CopiesAreChecked) {
  const FakeCard card;
  const Memory block = Card::open(0)->allocate(2, nullptr);
  const std::span on_gpu(reinterpret_cast<std::byte*>(block.get()), 2);
  std::array<std::byte, 2> on_host{};
  EXPECT_EQ(locate(on_host.data()), Device::cpu());
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "have 1 and 2 bytes",
                         [&] { zipflow::copy(on_gpu.first(1), on_host, Device::cuda()); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "is on cuda:0, not on cpu",
                         [&] { zipflow::copy(on_gpu, on_host, Device::cpu()); }));
}

TEST(Selecting, DevicesByName) {
  for (const char* name : {"auto", "cpu", "cuda:0", "cuda:12"}) EXPECT_EQ(Device::parse(name).name(), name);
  for (const char* name : {"", "gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999"}) {
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "unknown device", [&] { Device::parse(name); }));
  }
  const FakeCard card;
  EXPECT_EQ(Device().resolve().name(), "cuda:0");
}

}  // namespace
}  // namespace zipflow::testing
