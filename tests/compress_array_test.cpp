// The public calls on Arrow arrays.
#include "frames/arrays/passes.hpp"
#include "support/compression.hpp"
#include "support/random_table.hpp"

namespace zipflow::testing {
namespace {

using CompressArrays = BackendTest;
ZIPFLOW_ON_EVERY_BACKEND(CompressArrays);

Verdict survives_as_array(Device writer, Device reader, const Data& data) {
  return is_same_array(decompressed_array_on(reader, compressed_array_on(writer, data)), data);
}

Data sliced_sentences(u64 rows, u64 offset, u64 length) {
  const Data texts = strings("text", "u", text_pattern("sentences").texts(rows));
  return slice(with_nulls(texts, number_pattern("noise").values(rows, 64)), offset, length);
}

TEST_P(CompressArrays, KeepEveryLayoutWholeAndSliced) {
  const u64 rows = by_backend(2500, 40, 300000);
  const Data table = every_layout(rows).table;
  EXPECT_TRUE(survives_as_array(device(), Device::cpu(), table));
  EXPECT_TRUE(survives_as_array(Device::cpu(), device(), slice(table, 11, rows - 20)));
  EXPECT_TRUE(survives_as_array(device(), device(), slice(table, rows, 0)));
  if (is_small()) return;
  for (const Data& column : table.children)
    EXPECT_TRUE(survives_as_array(device(), device(), slice(column, 5, rows / 2))) << column.name;
}

TEST_P(CompressArrays, KeepRandomTypes) {
  for (u64 seed = 0; seed < by_backend(200, 12, 500) * test_scale(); ++seed) {
    Random random(seed);
    const Data type = random_type(random, "x", 3);
    const Data data =
        random_array(random, type, random.below(seed % 8 == 7 ? by_backend(1000, 100, 20000) : 30));
    ASSERT_TRUE(survives_as_array(device(), device(), data)) << seed << " " << schema_text(data);
  }
}

TEST_P(CompressArrays, KeepTheEmptyAndTheAllNull) {
  const Data nulls = with_nulls(strings("null", "u", Texts(100, "junk")), Values(100, 0));
  const Data no_entries =
      with_dictionary(with_nulls(numbers("codes", "i", {77, 78}), {0, 0}), strings("", "u", {}));
  const Data no_buffers{"bare", "U", 0, {{}, {}, {}}};
  for (const Data& data :
       {nulls, no_entries, no_buffers, structure("", 5, {}), strings("empty", "z", Texts(9))})
    EXPECT_TRUE(survives_as_array(device(), device(), data)) << data.name;
}

TEST_P(CompressArrays, KeepOneHugeString) {
  const std::string text(by_backend(2 * mebibyte, 30000, 100 * mebibyte), 'z');
  EXPECT_TRUE(survives_as_array(device(), device(), strings("", "u", {"a", text, ""})));
}

TEST_P(CompressArrays, KeepAHugeColumnOfText) {
  const u64 total = 2050 * (is_huge() ? mebibyte : 16);
  const Block compressed = [&] {
    Data text = slice({"", "U", 3, {{}, block_of({0, 5, total, total + 2}, 8), {}}}, 1, 2);
    text.buffers[2].assign(total + 2, 'a');
    text.buffers[2].back() = 'z';
    return compressed_array_on(device(), text);
  }();
  const Data read = decompressed_array_on(device(), compressed);
  EXPECT_EQ(read.buffers[1], block_of({0, total - 5, total - 3}, 8));
  ASSERT_EQ(read.buffers[2].size(), total - 3);
  EXPECT_EQ(read.buffers[2].back(), 'z');
  EXPECT_TRUE(std::memcmp(&read.buffers[2][0], &read.buffers[2][1], total - 5) == 0 &&
              read.buffers[2][0] == 'a');
}

TEST_P(CompressArrays, StoreOnlyTheSlice) {
  const Data lists = list("lists", "+L", Values(2000, 2), sliced_sentences(4003, 3, 4000));
  const Data few =
      slice(table_of({lists, numbers("noise", "l", number_pattern("noise").values(2000, 64))}), 1501, 4);
  const Block compressed = compressed_array_on(device(), few);
  EXPECT_LT(compressed.size(), 1500);
  EXPECT_TRUE(is_same_array(decompressed_array_on(device(), compressed), few));
}

TEST_P(CompressArrays, UseTheWidthOfTheType) {
  const Block compressed = compressed_array_on(device(), numbers("", "s", Values(4000, 1)));
  const Block frame(compressed.begin() + load_at<u64>(compressed.data(), 2), compressed.end());
  EXPECT_EQ(record_in(frame).recipe.width, 2);
  EXPECT_LT(compressed.size(), 400);
}

TEST_P(CompressArrays, WorkAtAnyAddressWithTheCallersMemory) {
  const Data data = sliced_sentences(100, 13, 80);
  const PlacedArray input(device(), data, 1);
  const PlacedBytes middle(device(), compress_bound(input.schema, input.array), 3);
  const PlacedBytes scratch(device(), compress_scratch_size(input.schema, input.array, middle.span().data()));
  const auto compressed =
      middle.span().first(compress(input.schema, input.array, middle.span(), {.scratch = scratch.span()}));
  EXPECT_TRUE(
      is_same_array(decompressed_array_on(device(), PlacedBytes::read_from(device(), compressed)), data));

  const auto allocator = std::make_shared<RationedAllocator>(device());
  ArrowSchema schema{};
  ArrowDeviceArray array{};
  const auto read = [&] { decompress(compressed, &schema, &array, {}, allocator); };
  constexpr u64 buffers = 3;
  for (u64 ration = 0; ration <= buffers; ++ration) {
    allocator->left = ration;
    EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "the allocator refused", read));
    EXPECT_TRUE(allocator->blocks.empty() && schema.release == nullptr && array.array.release == nullptr);
  }
  allocator->left = buffers + 1;  // the validity moves
  read();
  EXPECT_EQ(allocator->blocks.size(), buffers);
  array.array.release(&array.array);
  schema.release(&schema);
  EXPECT_TRUE(allocator->blocks.empty());
}

TEST_P(CompressArrays, SayWhatIsNeededWhenThereIsTooLittleRoom) {
  const Data data = sliced_sentences(20, 0, 20);
  const PlacedArray input(device(), data);
  const std::string needed = fmt::format("up to {} are needed", compress_bound(input.schema, input.array));
  for (const u64 room : {u64{8}, compressed_array_on(device(), data).size() - 1}) {
    EXPECT_TRUE(fails_with(ErrorCode::too_small, needed,
                           [&] { compress(input.schema, input.array, PlacedBytes(device(), room).span()); }));
  }
}

TEST_P(CompressArrays, RefuseWhatCouldNotBeReadBack) {
  const auto refuses = [](std::string_view words, const Data& data) {
    return fails_with(ErrorCode::invalid_argument, words, [&] { compressed_array_on(device(), data); });
  };
  const Data words = numbers("", "i", Values(200, 1));
  EXPECT_TRUE(refuses("index is out of range", with_dictionary(numbers("", "C", {0, 200}), words)));
  EXPECT_TRUE(refuses("index is out of range", with_dictionary(numbers("", "c", {0, 128}), words)));
  EXPECT_TRUE(refuses("offsets decrease", {"", "z", 3, {{}, block_of({0, 3, 2, 4}, 4), Block(4)}}));
  EXPECT_TRUE(refuses("offsets decrease", {"", "z", 1, {{}, block_of({0, ~u64{0}}, 4), Block(4)}}));
  EXPECT_TRUE(refuses("a buffer is missing", {"", "z", 1, {{}, block_of({0, 4}, 4), {}}}));
  EXPECT_TRUE(refuses("a child is too short", list("", "+l", {150, 51}, words)));
  EXPECT_TRUE(refuses("a child is too short", structure("", 201, {words})));
  EXPECT_TRUE(refuses("a view is out of range",
                      {"", "vz", 1, {{}, block_of({13, 0, 0, 8}, 4), Block(20), block_of({20}, 8)}}));
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "column 'either': union", [] {
    compressed_array_on(device(), structure("", 0, {{"either", "+us:"}}));
  }));

  PlacedArray input(device(), words);
  const auto bound = [&] { compress_bound(input.schema, input.array); };
  if (GetParam() != Backend::cpu) {
    input.array.device_type = ARROW_DEVICE_CPU;
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "which the CPU cannot address", bound));
  }
  input.array.device_type = ARROW_DEVICE_METAL;
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "neither the CPU nor CUDA", bound));
  input.array.array.release = nullptr;
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "already released", bound));
}

using CompressArraysOnAGpu = BackendTest;
ZIPFLOW_ON_GPUS(CompressArraysOnAGpu);

TEST_P(CompressArraysOnAGpu, WaitForTheSyncEvent) {
  const Data data = numbers("", "i", Values(100, 5));
  PlacedArray input(device(), numbers("", "i", Values(100, 0)));
  const PlacedBytes values(device(), data.buffers[1]);
  const PlacedBytes busy(device(), by_backend(0, 16, 256 * mebibyte));
  const PlacedBytes output(device(), 1000);
  compress(input.schema, input.array, output.span());

  Gpu& gpu = Card::open(0)->gpu();
  const OwnedStream producer = make_stream(gpu);
  for (u64 left = by_backend(0, 20000, 100); left > 0; --left)
    gpu.clear(busy.span().data(), busy.span().size(), producer.get());
  gpu.copy(const_cast<void*>(input.array.array.buffers[1]), values.span().data(), values.span().size(),
           producer.get());
  const OwnedEvent written = record_event(gpu, producer.get());
  Event event = written.get();
  input.array.sync_event = &event;
  const auto compressed = output.span().first(compress(input.schema, input.array, output.span()));
  EXPECT_TRUE(
      has_rows(decompressed_array_on(Device::cpu(), PlacedBytes::read_from(device(), compressed)), {data}));
}

TEST(CompressOnAFakeGpu, LoadsTheKernelsOfArraysWithItsFirstBuffer) {
  const FakeCard card;
  compressed_on(Device::cuda(), Block(8));
  EXPECT_TRUE(Card::open(0)->kernels().has_loaded(std::array{KernelKey{array_pass_source}}));
}

TEST(CompressOnAFakeGpu, LeaksNothingOfAnArrayWhicheverCallFails) {
  const FakeCard card;
  const PlacedArray input(Device::cuda(),
                          slice(with_nulls(strings("", "u", {"a", "b", "c"}), {1, 0, 1}), 1, 2));
  const PlacedBytes middle(Device::cuda(), compress_bound(input.schema, input.array));
  const auto round_trip = [&] {
    ArrowSchema schema;
    ArrowDeviceArray array;
    decompress(middle.span().first(compress(input.schema, input.array, middle.span())), &schema, &array);
    array.array.release(&array.array);
    schema.release(&schema);
  };
  round_trip();
  const FakeCounters before = card->counters;
  round_trip();
  for (u64 call = card->counters.calls - before.calls; call > 0; --call) {
    card->failing_call = card->counters.calls + call;
    ASSERT_TRUE(fails_with(ErrorCode::device, "failed call", round_trip)) << call;
    ASSERT_EQ(card->counters.device_bytes, before.device_bytes) << call;
  }
}

}  // namespace
}  // namespace zipflow::testing
